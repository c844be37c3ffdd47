"""Histogram boosting on a sparse matrix: the same grower and trees, with another way to find each best split."""
