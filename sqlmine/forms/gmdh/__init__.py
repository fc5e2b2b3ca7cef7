"""A GMDH network: layers of neurons that are each a quadratic of two inputs."""
