"""The estimators: thin classes that share one base for schema, formula and the tidy verbs."""
