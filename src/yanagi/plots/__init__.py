"""A Polars table in, an Altair chart out."""
