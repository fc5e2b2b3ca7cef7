"""Clusters of any shape: a row belongs to the cluster of the nearest kept point, or if that is too far, to noise."""
