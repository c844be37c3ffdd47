"""The ways to question a model: a general one, and an exact fast one for each structure."""
