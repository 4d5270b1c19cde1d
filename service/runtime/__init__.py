"""The owner of models: their state in memory, one writer for each, and what every command does."""
