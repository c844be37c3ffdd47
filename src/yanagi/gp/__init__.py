"""The mathematics of Gaussian processes, on plain arrays."""
