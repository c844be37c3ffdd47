"""The half of boosting that holds the rows, and the messages that it answers."""
