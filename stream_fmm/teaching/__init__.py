"""From labels to the examples that a model is derived from."""
