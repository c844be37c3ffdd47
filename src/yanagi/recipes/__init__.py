"""Steps that prepare a table, and the workflow that joins them to a model."""
