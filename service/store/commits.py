"""Group commit: a thread writes all the changes that are waiting in one synced transaction."""

import asyncio
import logging
import queue
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

from service.messages.errors import StoreError
from service.store.changes import Change, statements
from service.store.database import Database

_log = logging.getLogger(__name__)

# Every commit takes the interpreter lock from the loop several times, so a busy loop makes fewer of them.
_GATHERING_SECONDS = 0.01


@dataclass(slots=True)
class Channel:
    """A run of changes of which each builds on the last. Once one fails, none of the rest is written."""

    unsynced: int = 0
    failure: str | None = None


class _Waiting(NamedTuple):
    channel: Channel
    change: Change | None
    done: asyncio.Future[None]


class Committer:
    """Takes changes from the event loop, and tells it when they are safe."""

    def __init__(self, database: Database) -> None:
        self.failure: str | None = None
        """Why the newest commit failed, if it did."""
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._queue: queue.SimpleQueue[list[_Waiting] | None] = queue.SimpleQueue()
        self._gathered: list[_Waiting] = []
        self._gathering_until = 0.0
        self._thread = threading.Thread(target=self._run, name="commits", daemon=True)
        self._thread.start()

    def submit(self, channel: Channel, change: Change | None = None) -> asyncio.Future[None]:
        """A future that ends when the change, and all before it, are synced; or else in `StoreError`."""
        done = self._loop.create_future()
        channel.unsynced += 1
        self._gathered.append(_Waiting(channel, change, done))
        if len(self._gathered) == 1:
            self._gathering_until = time.perf_counter() + _GATHERING_SECONDS
            self._loop.call_soon(self._hand_over_if_idle, self._gathered, 1)
        elif time.perf_counter() > self._gathering_until:
            self._hand_over()
        return done

    async def synced(self, channel: Channel) -> None:
        """Wait for whatever the channel has submitted."""
        if channel.unsynced or channel.failure:
            await self.submit(channel)

    async def close(self) -> None:
        self._hand_over()
        self._queue.put(None)
        await asyncio.to_thread(self._thread.join)

    def _hand_over_if_idle(self, gathered: list[_Waiting], count: int, idle: int = 0) -> None:
        """Once the loop adds nothing to the group, waiting longer would gain nothing.

        That takes two of its turns to tell, as a command that waits for its model's turn is woken in the second.
        """
        if gathered is not self._gathered:
            return
        idle = idle + 1 if len(gathered) == count else 0
        if idle == 2:
            self._hand_over()
        else:
            self._loop.call_soon(self._hand_over_if_idle, gathered, len(gathered), idle)

    def _hand_over(self) -> None:
        self._queue.put(self._gathered)
        self._gathered = []

    def _run(self) -> None:
        while True:
            taken = [self._queue.get()]
            taken += [self._queue.get() for _ in range(self._queue.qsize())]
            group = [waiting for gathered in taken for waiting in gathered or ()]
            self._commit([waiting for waiting in group if not waiting.channel.failure])
            outcomes = [waiting.channel.failure for waiting in group]
            self._loop.call_soon_threadsafe(_announce, group, outcomes)
            if None in taken:
                return

    def _commit(self, group: list[_Waiting]) -> None:
        changes = [waiting.change for waiting in group if waiting.change is not None]
        if not changes:
            return
        try:
            self._database.write(statements(changes))
        except Exception as error:
            if self.failure is None:
                _log.error("A commit failed: %s", error, exc_info=not isinstance(error, StoreError))
            self.failure = f"the store cannot be written ({error}): send the request again later"
            for waiting in group:
                if waiting.change is not None:
                    waiting.channel.failure = self.failure
        else:
            self.failure = None


def _announce(group: list[_Waiting], outcomes: list[str | None]) -> None:
    for (channel, _, done), failure in zip(group, outcomes, strict=True):
        channel.unsynced -= 1
        if done.cancelled():
            continue
        if failure:
            done.set_exception(StoreError(failure))
        else:
            done.set_result(None)
