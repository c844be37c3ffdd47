"""From a formula's factors to the columns of a model matrix."""
