"""A reducer whose coordinates are linear in the features: PCA, LDA, CCA and ICA."""
