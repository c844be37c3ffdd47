"""One row's prediction in the user's own terms: its leading reasons, and what a change would do."""
