"""A Sugeno fuzzy system: rules on a grid of Gaussian sets, each with a linear consequent."""
