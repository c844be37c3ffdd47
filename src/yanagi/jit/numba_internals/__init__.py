"""All that relies on Numba's private names. Check it whenever Numba is upgraded."""
