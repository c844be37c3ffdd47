"""Splitting, scoring, comparing and tuning."""
