"""Tables of plain numbers, and what is computed on them whatever the model."""
