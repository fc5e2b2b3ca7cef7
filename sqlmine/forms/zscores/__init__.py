"""Z-scores: how far each value stands from the middle of its own column."""
