"""Compiled kernels and threads. The only package that imports Numba."""
