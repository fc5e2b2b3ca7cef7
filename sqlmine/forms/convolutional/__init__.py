"""A network whose first layers are convolutions over an image."""
