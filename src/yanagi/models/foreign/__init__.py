"""Another library's estimator, or a prediction function, in the place of one of our models."""
