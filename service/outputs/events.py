"""Server-sent events. A model's listeners move in step, so that each read and each text serves them all."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable
from functools import cache, partial
from typing import Any

from pydantic_core import from_json, to_json

from service.messages.commands import Owner
from service.messages.errors import NotFound, Unavailable
from service.messages.plant import Cursor, Events, GetCursor, ReadEvents

_POLL_SECONDS = 0.1
_SECONDS_PER_LISTENER = 0.002
_PING_SECONDS = 10


class _News:
    """One read's events, worded when a listener first wants them."""

    def __init__(self, events: Events, until: Cursor) -> None:
        self.cursor, self.until = events.cursor, until
        self.text = cache(self._text)
        self._predictions = events.predictions
        self._alarms: defaultdict[str | None, list[bytes]] = defaultdict(list)
        for stream, number, data in events.alarms:
            for audience in (None, stream):
                self._alarms[audience].append(b"event: alarm\nid: %d\ndata: %b\n\n" % (number, data))

    def _text(self, stream: str | None) -> bytes:
        parts = [
            b"event: prediction\ndata: %b\n\n" % to_json({"stream": name, **prediction})
            for name in (self._predictions if stream is None else [stream])
            for answers in self._predictions.get(name, ())
            for prediction in from_json(answers)
        ]
        return b"".join(parts + self._alarms[stream])


class Feeds:
    """Nothing is queued for a listener. One that is slow reads the store by itself until it has caught up."""

    def __init__(self, owner: Owner, closing: asyncio.Event) -> None:
        self.listeners = 0
        self._owner, self._closing = owner, closing
        self._shared: dict[Hashable, asyncio.Task[Any]] = {}

    async def follow(
        self, model: str, cursor: Cursor, stream: str | None, predictions: bool
    ) -> AsyncIterator[bytes]:
        """The first id lets a listener resume even if it leaves before any alarm."""
        yield b"retry: 1000\nid: %d\n\n" % cursor.alarm
        until, ping_at = cursor, time.monotonic() + _PING_SECONDS
        while not self._closing.is_set():
            news: _News | None = await self._share(self._read, model, cursor, until, predictions)
            if news is None:
                return
            cursor, until = news.cursor, news.until
            if (text := news.text(stream)) or time.monotonic() > ping_at:
                yield text or b": still here\n\n"
                ping_at = time.monotonic() + _PING_SECONDS

    def _share[Value](
        self, work: Callable[..., Coroutine[Any, Any, Value]], *arguments: Hashable
    ) -> asyncio.Future[Value]:
        key = (work, *arguments)
        if key not in self._shared:
            task = self._shared[key] = asyncio.create_task(work(*arguments))
            task.add_done_callback(partial(self._shared.pop, key))
        return asyncio.shield(self._shared[key])

    async def _read(self, model: str, cursor: Cursor, until: Cursor, predictions: bool) -> _News | None:
        """None once the model is gone. While its owner is away, there is just no news."""
        give_up_at, nothing = time.monotonic() + _PING_SECONDS, Events([], {}, cursor)
        try:
            while until == cursor:
                if self._closing.is_set() or time.monotonic() > give_up_at:
                    return _News(nothing, cursor)
                until = await self._share(self._head, model)
            if not predictions and until[:2] == cursor[:2]:
                return _News(nothing._replace(cursor=until), until)
            return _News(await self._owner.call(model, ReadEvents(cursor, until, predictions)), until)
        except NotFound:
            return None
        except Unavailable:
            return _News(nothing, cursor)

    async def _head(self, model: str) -> Cursor:
        """Each round costs a write for each listener, so the more there are, the fewer the rounds."""
        await asyncio.sleep(max(_POLL_SECONDS, _SECONDS_PER_LISTENER * self.listeners))
        return await self._owner.call(model, GetCursor())
