"""Fitting candidates on folds, and scoring their held-out predictions."""
