"""A module for each form, whose `outputs(form, rows)` is that form's `score` on a graph."""

FORMS = ("trees", "isolation", "centroids", "network", "linear", "curve", "bayes")
