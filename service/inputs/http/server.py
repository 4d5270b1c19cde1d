"""Serves HTTP until SIGTERM or SIGINT."""

import asyncio
import gc
import signal
import socket
from functools import partial
from typing import Any

import uvicorn

from service.inputs.http.access import Access
from service.inputs.http.app import create_routes
from service.inputs.http.call import Front
from service.inputs.http.connections import Connection, Connections
from service.inputs.http.gate import Gate

_DRAIN_SECONDS = 2
_KEEP_ALIVE_SECONDS = 75


async def serve_http(front: Front, access: Access, listener: socket.socket) -> None:
    """Return once every request has had its answer, or else a 503."""
    connections = Connections(front.settings.read_timeout_seconds)
    protocol: Any = partial(Connection, connections)
    config = uvicorn.Config(
        Gate(front, access, create_routes()),
        http=protocol,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server, timeouts = _Server(config, front), asyncio.create_task(connections.time_out())
    try:
        await server.serve([listener])
    finally:
        timeouts.cancel()
    if cancelled := server.server_state.tasks:
        await asyncio.wait(cancelled, timeout=1)


class _Server(uvicorn.Server):
    """Says where it listens, and ends what would hold up a stop: event streams, and waits for a fit."""

    def __init__(self, config: uvicorn.Config, front: Front) -> None:
        super().__init__(config)
        self._front = front
        # Uvicorn raises the signal again once it has drained. That must not end the process yet.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle_exit)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()
        for listener in sockets or ():
            host, port = listener.getsockname()[:2]
            print(f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._front.closing.set()
        self._front.owner.begin_stop()
        await super().shutdown(sockets)
