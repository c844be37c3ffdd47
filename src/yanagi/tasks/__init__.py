"""What kind of thing is predicted, and all that follows from it. Each task has a folder and a line in `registry`."""
