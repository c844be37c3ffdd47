"""Losses and links, for any model that adds up a score for each row."""
