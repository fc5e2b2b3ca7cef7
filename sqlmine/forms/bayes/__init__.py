"""Each class's prior, and the likelihood of each input in it: naive Bayes and tree-augmented networks."""
