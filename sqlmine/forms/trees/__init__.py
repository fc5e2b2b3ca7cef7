"""Sums of decision trees: one tree, a forest, a boosted sequence or an isolation forest."""
