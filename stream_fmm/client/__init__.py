"""A typed client for the HTTP API, whose retries never apply a request twice."""

from stream_fmm.client.api import Client
from stream_fmm.client.connection import DEFAULT_URL, ClientError

__all__ = ["DEFAULT_URL", "Client", "ClientError"]
