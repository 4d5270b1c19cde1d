"""A client's way into this same server, with no socket. What it sends meets every check and limit."""

import asyncio

import httpx
from starlette.types import ASGIApp

from service.messages.errors import Unavailable


class Inward(httpx.BaseTransport):
    """Made on the event loop, and used from another thread."""

    def __init__(self, app: ASGIApp, authorization: bytes | None, closing: asyncio.Event) -> None:
        self._transport = httpx.ASGITransport(app)
        self._authorization = {b"authorization": authorization} if authorization else {}
        self._closing = closing
        self._loop = asyncio.get_running_loop()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._closing.is_set():
            raise Unavailable("the server is stopping: upload the file again later, which repeats nothing")
        request.headers.update(self._authorization)
        return asyncio.run_coroutine_threadsafe(self._ask(request), self._loop).result()

    async def _ask(self, request: httpx.Request) -> httpx.Response:
        response = await self._transport.handle_async_request(request)
        return httpx.Response(response.status_code, headers=response.headers, content=await response.aread())
