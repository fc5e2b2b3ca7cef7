"""A nonlinear formula in one number."""
