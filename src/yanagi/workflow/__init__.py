"""Splits, recipes, metrics, resampling, tuning and many models."""
