"""Additive boosting as models."""
