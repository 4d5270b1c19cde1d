"""The routes. Each parses its request, gives the owner one command, and replies."""
