"""Weighted sums of numbers, their products and category levels."""
