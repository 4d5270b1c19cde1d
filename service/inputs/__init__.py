"""The ways in which samples, labels and questions arrive."""
