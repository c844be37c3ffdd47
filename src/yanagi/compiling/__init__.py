"""Filling the cache of kernels ahead of time."""
