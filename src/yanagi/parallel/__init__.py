"""Threads, their one budget, and the protocols by which work reaches a cluster."""
