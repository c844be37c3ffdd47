"""Explanations of any fitted model, in the columns and units that the user knows."""
