"""The mathematics of trees, on plain arrays: one format, two growers."""
