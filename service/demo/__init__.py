"""A simulated pump fleet, and the demonstration that streams it into a real server."""
