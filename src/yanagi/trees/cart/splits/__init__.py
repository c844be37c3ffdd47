"""Finding the best split of one node."""
