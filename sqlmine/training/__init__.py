"""Everything between a source's blocks and a learner: column roles, the target, the holdout, the features."""
