"""How good a model is: metrics over arrays."""
