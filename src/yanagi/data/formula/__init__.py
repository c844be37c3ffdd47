"""R's formulas: reading them, and computing their factors."""
