"""Checking a fitted model on new rows: drift, and whether it still does as well as it did."""
