"""The rule that keeps single rows out of what yanagi hands over."""

FEWEST_ROWS_TO_NAME = 5
"""A level, a word or a group of fewer rows may point to a person, so no model keeps it and no report shows it."""
