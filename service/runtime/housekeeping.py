"""What an owner does between requests: timers, snapshots, retention by age, and retrying a failed store."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from service.messages.errors import NotFound, Unavailable
from service.runtime import snapshots
from service.runtime.handlers.samples import attend_timers
from service.runtime.state import BOOKS, LEARNER_BOOK
from service.runtime.stream import Stream
from service.runtime.turn import Chore, Resources, Turn
from service.runtime.writer import ModelWriter
from service.store import records
from service.store.changes import Change
from service.store.commits import Channel
from service.store.schema import LEARNERS, REPLIES, WINDOWS

_log = logging.getLogger(__name__)

_STREAMS_PER_TURN = 32
_NO_MODEL = -1


class Housekeeper:
    """Starts each duty when it is due. A model that is busy holds up only its own."""

    def __init__(
        self, resources: Resources, writers: Mapping[str, ModelWriter], reachable: Callable[[], bool]
    ) -> None:
        self._resources = resources
        self._writers = writers
        self._reachable = reachable
        self._running: dict[tuple[object, object], asyncio.Task[None]] = {}
        self._failing = False
        settings = resources.settings
        shortest_life = min(settings.retention_days * 86_400, settings.idempotency_hours * 3_600)
        self._tickers = [
            asyncio.create_task(_every(seconds, duty))
            for seconds, duty in (
                (0.1, self._limit_debt),
                (0.25, self._watch_timers),
                (1.0, self._probe_store),
                (min(60.0, shortest_life / 4), self._expire),
            )
        ]

    async def finish(self) -> None:
        """Stop, and replace every journal with snapshots."""
        for ticker in self._tickers:
            ticker.cancel()
        await asyncio.gather(*self._tickers, *self._running.values(), return_exceptions=True)
        for writer in self._live_writers():
            self._start(writer, "finish", partial(writer.execute, Chore(snapshots.save_all)))
        await asyncio.gather(*self._running.values())

    def _live_writers(self) -> list[ModelWriter]:
        return [writer for writer in self._writers.values() if writer.state.exists and not writer.spent]

    def _start(self, subject: object, duty: object, work: Callable[[], Awaitable[Any]]) -> None:
        async def run() -> None:
            try:
                await work()
            except Unavailable, NotFound:
                pass  # The store is failing, which has been logged, or the model is gone.
            except Exception:
                _log.exception("Housekeeping failed")
            finally:
                del self._running[subject, duty]

        if (subject, duty) not in self._running:
            self._running[subject, duty] = asyncio.create_task(run())

    def _limit_debt(self) -> None:
        """Keep the time that recovery would take, over all models, near `journal_seconds`."""
        if self._resources.committer.failure:
            return
        debts = [
            (writer.state.debts[book], writer, book) for writer in self._live_writers() for book in BOOKS
        ]
        total = sum(debt for debt, _, _ in debts)
        allowed = self._resources.settings.journal_seconds
        if total <= allowed:
            return
        for debt, writer, book in sorted(debts, key=lambda item: -item[0]):
            save = snapshots.save_learner if book == LEARNER_BOOK else snapshots.save_streams
            self._start(writer, book, partial(save, self._resources, writer))
            total -= debt
            if total <= allowed / 2:
                return

    def _watch_timers(self) -> None:
        was_failing = self._failing
        self._failing = bool(self._resources.committer.failure) or not self._reachable()
        if self._failing:
            return
        now = time.monotonic()
        for writer in self._live_writers():
            if was_failing:
                # The sensors were refused, not quiet.
                self._start(writer, "timers", partial(writer.execute, Chore(_restart_timers)))
            # The list is a copy, as a command on another thread may be adding a stream.
            streams = list(writer.state.streams.values())
            if due := [stream for stream in streams if stream.timers.next_due <= now or stream.backlog]:
                self._start(writer, "timers", partial(_attend, writer, due))

    def _probe_store(self) -> None:
        """While commits fail, writes are refused before they begin. A trial write ends that."""
        committer = self._resources.committer
        if committer.failure:
            trial = Change(_NO_MODEL)
            trial.put(LEARNERS, 0, 0, bytes(1 << 16))
            trial.remove(LEARNERS)
            self._start(None, "probe", lambda: committer.submit(Channel(), trial))

    def _expire(self) -> None:
        for writer in self._live_writers():
            self._start(writer, "expire", partial(self._expire_rows, writer))

    async def _expire_rows(self, writer: ModelWriter) -> None:
        settings, state = self._resources.settings, writer.state
        find = partial(self._resources.work, records.aged_out, self._resources.database)
        oldest_window = time.time() - settings.retention_days * 86_400
        oldest_reply = time.time() - settings.idempotency_hours * 3_600
        windows = await find(WINDOWS, state.id, oldest_window)
        replies = await find(REPLIES, state.id, oldest_reply)

        async def drop(turn: Turn) -> None:
            if windows is not None:
                turn.records.drop_windows(windows)
            if replies is not None:
                turn.records.drop_replies(replies)

        await writer.execute(Chore(drop))


async def _every(seconds: float, duty: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(seconds)
        duty()


async def _restart_timers(turn: Turn) -> None:
    turn.state.restart_timers()


async def _attend(writer: ModelWriter, streams: list[Stream]) -> None:
    for first in range(0, len(streams), _STREAMS_PER_TURN):
        await writer.execute(Chore(partial(attend_timers, streams[first : first + _STREAMS_PER_TURN])))
