"""Columns that a model makes for itself from the user's: level means, calendar parts and pairs of numbers."""
