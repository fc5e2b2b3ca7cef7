"""Models of series."""
