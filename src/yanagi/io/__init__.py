"""From a file to a table and back: its bytes, then its grid of cells, then what each column means."""
