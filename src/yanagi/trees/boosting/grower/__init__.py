"""The half of boosting that chooses splits. It sees histograms, and never a row."""
