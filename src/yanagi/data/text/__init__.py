"""Free text: telling it from a category, and carrying its strings beside a table of numbers."""
