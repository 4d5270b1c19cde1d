"""Connections that keep the server waiting are closed: after a time, or at once when files run short."""

import asyncio
import resource
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.inputs.http.problems import problem

_MOST_FILES = 65_536
_SHARE_FOR_CONNECTIONS = 0.75
_LONGEST_HEAD_BYTES = 64 << 10
_SWEEP_SECONDS = 0.5


class Connections:
    """Knows which connections are waiting for their peers, and since when, longest first."""

    def __init__(self, timeout_seconds: float) -> None:
        self.limit = int(_SHARE_FOR_CONNECTIONS * _raise_file_limit())
        self.waiting: dict[Connection, float] = {}
        self._timeout_seconds = timeout_seconds

    async def time_out(self) -> None:
        """Run for as long as the server does. Uvicorn itself closes those that idle between requests."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            deadline = time.monotonic() - self._timeout_seconds
            for connection in [each for each, since in self.waiting.items() if since < deadline]:
                if not connection.idle and not connection.flow.read_paused:
                    connection.refuse(
                        408, f"the request stopped coming for {self._timeout_seconds:g} seconds"
                    )


class Connection(HttpToolsProtocol):
    """A head must arrive whole within the timeout, and a body must never pause for longer."""

    def __init__(self, everyone: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.idle = False
        self._everyone = everyone
        self._head_bytes: int | None = 0

    def refuse(self, status: int, message: str) -> None:
        """Say why, unless the peer would take that for the answer to another request, and hang up."""
        self._everyone.waiting.pop(self, None)
        self.connections.discard(self)
        answered = self._head_bytes is None and self.cycle.response_started
        if not answered and not self.transport.is_closing():
            response = problem(status, message, headers={"Connection": "close"})
            head = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
            phrase = HTTPStatus(status).phrase.encode()
            self.transport.write(b"HTTP/1.1 %d %b\r\n%b\r\n%b" % (status, phrase, head, bytes(response.body)))
        # Closing waits for all to be sent, which a peer that reads nothing could put off for ever.
        (self.transport.abort if self.transport.get_write_buffer_size() else self.transport.close)()

    def _wait(self) -> None:
        waiting = self._everyone.waiting
        waiting.pop(self, None)
        waiting[self] = time.monotonic()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()
        if len(self.connections) > self._everyone.limit:
            longest = next(iter(self._everyone.waiting))
            longest.refuse(503, "the server has too many connections: connect again later")

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._everyone.waiting.pop(self, None)

    def data_received(self, data: bytes | memoryview) -> None:
        if self.idle:
            self.idle = False
            self._wait()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _LONGEST_HEAD_BYTES:
            self.refuse(431, f"the path and the headers are past the limit of {_LONGEST_HEAD_BYTES} bytes")

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._head_bytes = None
        self._wait()
        if self.scope["method"] == "POST" and self.cycle:
            self.cycle.transport = _OneWrite(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._wait()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._head_bytes = 0
        if not self.cycle.response_complete:
            self._everyone.waiting.pop(self, None)

    def on_response_complete(self) -> None:
        if not self.pipeline and self in self.connections:
            self.idle = self not in self._everyone.waiting
            self._wait()
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        self.refuse(400, "the request is not HTTP/1.1; for HTTPS, put a TLS proxy in front of the server")

    def shutdown(self) -> None:
        if self in self._everyone.waiting and not self.idle:
            self.refuse(503, "the server is stopping: send the request again later")
        else:
            super().shutdown()


class _OneWrite:
    """Sends a reply's head with its body. A second system call would be a sixth of the cost of a small request."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = b""
        self.close, self.is_closing = transport.close, transport.is_closing

    def write(self, data: bytes) -> None:
        if self._head:
            data, self._head = self._head + data, None
        elif self._head is not None and data[:12] == b"HTTP/1.1 200":
            self._head = data
            return
        self._transport.write(data)


def _raise_file_limit() -> int:
    """The usual soft limit of 1,024 open files is only there for programs that use `select`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted
