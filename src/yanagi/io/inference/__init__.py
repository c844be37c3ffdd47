"""What a column of cells means: its type, decimal mark, unit and date order."""
