"""Predicting one of some classes."""
