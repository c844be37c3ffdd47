"""One emitter for each target."""
