"""A network whose first layer is a GRU over a sequence."""
