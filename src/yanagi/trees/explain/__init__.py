"""Exact explanations of a `TreeEnsemble`'s scores that share work between rows, columns and grid points."""
