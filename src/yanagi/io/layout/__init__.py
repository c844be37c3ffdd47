"""Where the table lies in a grid of cells."""
