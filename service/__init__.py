"""The HTTP service, its store and the command line."""
