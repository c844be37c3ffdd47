"""SHAP values: each column's fair share of the difference between a row's prediction and the average one."""
