"""Frequent itemsets as a prefix tree, and the association rules among them."""
