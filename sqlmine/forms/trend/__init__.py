"""Curves in time, with fixed seasons."""
