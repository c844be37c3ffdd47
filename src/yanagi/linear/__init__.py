"""The mathematics of linear models, on plain arrays."""
