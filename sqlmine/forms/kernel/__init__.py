"""Weighted sums of a kernel between a row and stored points: SVMs, RBF networks, Parzen windows, kernel PCA."""
