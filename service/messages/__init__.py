"""What passes between the inputs and whoever owns a model."""
