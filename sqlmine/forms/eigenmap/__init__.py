"""Kernel PCA: each coordinate is a weighted sum of a kernel against training rows."""
