"""A network that rebuilds its inputs from a narrow code."""
