"""What an owner does between requests: timers, snapshots, retention by age, and retrying a failed store."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from service.commands import Command
from service.errors import NotFound, Unavailable
from service.runtime.handlers.samples import attend_timers
from service.runtime.state import BOOKS, LEARNER_BOOK, STREAM_BOOK, drop_journal, pieces
from service.runtime.stream import Stream
from service.runtime.turn import Resources, Turn, handles
from service.runtime.writer import ModelWriter
from service.store import records
from service.store.changes import Change
from service.store.commits import Channel
from service.store.schema import LEARNERS, REPLIES, WINDOWS
from stream_fmm import archive

_log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_SLICE_SECONDS = 0.005
_STREAMS_PER_TURN = 32
_NO_MODEL = -1


@dataclass
class Chore(Command[Any]):
    """Work of the owner's own, which waits for the model's turn like any command."""

    run: Callable[[Turn], Awaitable[Any]]


@handles(Chore)
async def _do_chore(turn: Turn, chore: Chore) -> Any:
    return await chore.run(turn)


class Housekeeper:
    """Starts each duty when it is due. A model that is busy holds up only its own."""

    def __init__(self, resources: Resources, writers: Mapping[str, ModelWriter]) -> None:
        self._resources = resources
        self._writers = writers
        self._running: dict[tuple[object, object], asyncio.Task[None]] = {}
        settings = resources.settings
        shortest_life = min(settings.retention_days * 86_400, settings.idempotency_hours * 3_600)
        self._tickers = [
            asyncio.create_task(_every(seconds, duty))
            for seconds, duty in (
                (_TICK_SECONDS, self._limit_debt),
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
            self._start(writer, "finish", partial(writer.execute, Chore(_save_books)))
        await asyncio.gather(*self._running.values())

    def _live_writers(self) -> list[ModelWriter]:
        return [writer for writer in self._writers.values() if writer.state.exists and not writer.spent]

    def _start(self, subject: object, duty: object, work: Callable[[], Awaitable[Any]]) -> None:
        async def run() -> None:
            try:
                await work()
            except (Unavailable, NotFound):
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
            save = self._save_learner if book == LEARNER_BOOK else _save_streams
            self._start(writer, book, partial(save, writer))
            total -= debt
            if total <= allowed / 2:
                return

    async def _save_learner(self, writer: ModelWriter) -> None:
        """Only the copy takes the model's turn for long, and other commits pass between the pieces."""

        async def copy(turn: Turn) -> tuple[int, archive.State]:
            turn.state.debts[LEARNER_BOOK] = 0.0
            return turn.state.next_sequence(), await turn.run(True, turn.state.learner.state)

        async def put(number: int, piece: bytes, turn: Turn) -> None:
            turn.change.put(LEARNERS, sequence, number, piece)

        async def adopt(turn: Turn) -> None:
            turn.state.adopt_learner_snapshot(turn.change, sequence)

        sequence, state = await writer.execute(Chore(copy))
        for number, piece in enumerate(pieces(await self._resources.work(archive.dumps, state))):
            await writer.execute(Chore(partial(put, number, piece)))
        await writer.execute(Chore(adopt))

    def _watch_timers(self) -> None:
        if self._resources.committer.failure:
            return
        now = time.monotonic()
        for writer in self._live_writers():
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


async def _attend(writer: ModelWriter, streams: list[Stream]) -> None:
    for first in range(0, len(streams), _STREAMS_PER_TURN):
        await writer.execute(Chore(partial(attend_timers, streams[first : first + _STREAMS_PER_TURN])))


async def _save_streams(writer: ModelWriter) -> None:
    """Save the changed streams a few at a time, and then drop the journal up to where that began."""

    async def begin(turn: Turn) -> tuple[int, float, list[Stream]]:
        return turn.state.ledger.sequence, turn.state.debts[STREAM_BOOK], list(turn.state.unsaved)

    async def save_some(turn: Turn) -> None:
        state, deadline = turn.state, time.perf_counter() + _SLICE_SECONDS
        while streams and time.perf_counter() < deadline:
            if (stream := streams.pop()) in state.unsaved:
                state.save_streams(turn.change, [stream])
        if not streams:
            state.debts[STREAM_BOOK] = max(0.0, state.debts[STREAM_BOOK] - debt)
            drop_journal(turn.change, STREAM_BOOK, sequence)

    sequence, debt, streams = await writer.execute(Chore(begin))
    await writer.execute(Chore(save_some))
    while streams:
        await writer.execute(Chore(save_some))


async def _save_books(turn: Turn) -> None:
    for book in BOOKS:
        if turn.state.debts[book] or (book == STREAM_BOOK and turn.state.unsaved):
            turn.state.save_book(turn.change, book)
