"""A feed-forward network, with the scaling of its inputs and outputs."""
