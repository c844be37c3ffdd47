"""From each part of a model to the nodes that compute it."""
