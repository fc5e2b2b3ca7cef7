"""A Parzen window: the density that a Gaussian kernel on each kept row adds up to."""
