"""Clusters as centres: a row belongs to the nearest."""
