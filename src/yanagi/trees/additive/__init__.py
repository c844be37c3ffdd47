"""Additive boosting: a curve for each column and a surface for some pairs, each of which ends as one tree."""
