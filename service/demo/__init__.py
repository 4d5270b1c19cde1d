"""A simulated pump fleet, and the demonstration that streams it into a real server."""

from service.demo.session import run

__all__ = ["run"]
