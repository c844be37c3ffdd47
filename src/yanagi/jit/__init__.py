"""The only importer of Numba: how kernels are compiled, and the instructions that they are built from."""
