"""Reading a request's body within the limits on its size, and on all the bodies held at once."""

import asyncio
import gzip
import io
import zlib
from functools import partial
from typing import Self

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from service.messages.errors import Refusal, TooLarge, Unavailable, UnknownEncoding

_INLINE_BYTES = 64 << 10
_GUNZIP_STEP_BYTES = 1 << 20


class Budget:
    """The bytes of the bodies that all requests hold."""

    def __init__(self, limit: int) -> None:
        self.left = limit


class Body:
    """One request's share of the budget."""

    __slots__ = ("_budget", "_limit", "_taken")

    def __init__(self, budget: Budget, limit: int) -> None:
        self._budget = budget
        self._limit = limit
        self._taken = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._budget.left += self._taken

    async def read(self, receive: Receive, headers: dict[bytes, bytes]) -> bytes:
        self._check_size(int(headers.get(b"content-length", 0)))
        parts, size = [], 0
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            parts.append(message["body"])
            size = self._take(size, parts[-1])
            if not message["more_body"]:
                break
        encoding = headers.get(b"content-encoding", b"identity").lower()
        if encoding == b"identity":
            return b"".join(parts)
        if encoding != b"gzip":
            raise UnknownEncoding("Content-Encoding: send the body as it is, or as gzip")
        try:
            return await self._gunzip(b"".join(parts))
        except OSError, EOFError, zlib.error:
            raise Refusal("body: it is not whole gzip data; fix it, or remove Content-Encoding") from None

    async def _gunzip(self, data: bytes) -> bytes:
        """In steps, so that a body which swells past a limit is refused before it is all in memory."""
        parts: list[bytes] = []
        size = 0
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while size == len(parts) * _GUNZIP_STEP_BYTES:
                step = partial(file.read, _GUNZIP_STEP_BYTES)
                parts.append(await asyncio.to_thread(step) if parts or len(data) > _INLINE_BYTES else step())
                size = self._take(size, parts[-1])
        return b"".join(parts)

    def _take(self, size: int, part: bytes) -> int:
        self._check_size(size + len(part))
        if len(part) > self._budget.left:
            raise Unavailable("the server is overloaded with data: send the request again later")
        self._budget.left -= len(part)
        self._taken += len(part)
        return size + len(part)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge(f"body: it is past the limit of {self._limit} bytes, after any gunzip; split it")
