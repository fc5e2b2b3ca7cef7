"""Each view takes a model, or one of its groups, and yields the cards that apply to it."""
