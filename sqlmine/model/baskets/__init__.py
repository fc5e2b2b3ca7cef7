"""Models of baskets: their items, in the user's own values, and the rules among them."""
