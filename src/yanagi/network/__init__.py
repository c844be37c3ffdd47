"""The mathematics of a small neural network for tables, on plain arrays."""
