"""The impurities by which a split is judged."""
