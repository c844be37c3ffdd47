"""The rows of a fit: their roles, their outcome, and their way to the arrays that a model takes."""
