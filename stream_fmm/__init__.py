"""Online classification of multi-rate sensor streams with fuzzy min-max rules."""
