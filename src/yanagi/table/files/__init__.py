"""The steps from a file to a table: its bytes, then its grid of cells, then what each column means."""
