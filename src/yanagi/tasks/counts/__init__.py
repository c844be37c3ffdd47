"""Counts, and amounts with many zeros: a rate times an exposure."""
