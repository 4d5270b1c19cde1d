"""What an owner does between requests: timers, snapshots, retention, rebuilds, and retrying a failed store."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from service.messages.errors import NotFound, Unavailable
from service.runtime import expiry, snapshots
from service.runtime.handlers.samples import attend_timers
from service.runtime.rebuild import rebuild
from service.runtime.state import MODEL_PART, PARTS, ModelState
from service.runtime.turn import Resources, Turn
from service.runtime.writer import ModelWriter
from service.store.changes import Change
from service.store.commits import Channel
from service.store.schema import SNAPSHOTS
from stream_fmm.streams import Stream

_log = logging.getLogger(__name__)

_STREAMS_PER_TURN = 32
_NO_MODEL = -1
_RETRY_SECONDS = 5.0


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
        days = min(settings.retention_days, settings.sample_retention_days or math.inf)
        shortest_life = min(days * 86_400, settings.idempotency_hours * 3_600)
        self._tickers = [
            asyncio.create_task(_every(seconds, duty))
            for seconds, duty in (
                (0.1, self._follow_writes),
                (0.25, self._watch_timers),
                (1.0, self._probe_store),
                (min(60.0, shortest_life / 4), self._expire),
            )
        ]

    def purge(self, deleted: ModelState) -> None:
        """If it fails or is cut short, the next start goes on with it."""
        self._start(deleted.id, "purge", partial(expiry.purge, self._resources, deleted))

    async def finish(self) -> None:
        """Stop, and replace every journal with snapshots."""
        for ticker in self._tickers:
            ticker.cancel()
        await asyncio.gather(*self._tickers, *self._running.values(), return_exceptions=True)
        for writer in self._live_writers():
            self._start(writer, "finish", partial(writer.in_turn, snapshots.save_all))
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
                await asyncio.sleep(0 if self._resources.stopping else _RETRY_SECONDS)
            finally:
                del self._running[subject, duty]

        if (subject, duty) not in self._running:
            self._running[subject, duty] = asyncio.create_task(run())

    def _follow_writes(self) -> None:
        resources = self._resources
        if resources.committer.failure or resources.stopping:
            return
        writers = self._live_writers()
        for writer in writers:
            if writer.state.wanted:
                self._start(writer, "rebuild", partial(rebuild, resources, writer))
            if expiry.is_due(writer.state):
                self._start(writer, "expire", partial(expiry.expire, resources, writer))
        self._limit_journals(writers)

    def _limit_journals(self, writers: list[ModelWriter]) -> None:
        """Keep the time that recovery would take, over all models, near `journal_seconds`."""
        journals = [(writer.state.replay_seconds[part], writer, part) for writer in writers for part in PARTS]
        total = sum(seconds for seconds, _, _ in journals)
        allowed = self._resources.settings.journal_seconds
        if total <= allowed:
            return
        for seconds, writer, part in sorted(journals, key=lambda item: -item[0]):
            save = snapshots.save_model if part == MODEL_PART else snapshots.save_streams
            self._start(writer, part, partial(save, self._resources, writer))
            total -= seconds
            if total <= allowed / 2:
                return

    def _watch_timers(self) -> None:
        was_failing = self._failing
        self._failing = bool(self._resources.committer.failure) or not self._reachable()
        if self._failing:
            return
        elapsed, now = time.monotonic(), time.time()
        for writer in self._live_writers():
            if was_failing:
                # The sensors were refused, not quiet.
                self._start(writer, "timers", partial(writer.in_turn, _restart_timers))
            if writer.state.alarms.unshelve_at <= now:
                self._start(writer, "unshelve", partial(writer.in_turn, _unshelve))
            # A copy, as a command on another thread may be adding a stream.
            timers = writer.state.timers.copy()
            if due := [
                s for s, own in timers.items() if own.next_due <= elapsed or own.backlog or s.watch.due <= now
            ]:
                self._start(writer, "timers", partial(_attend, writer, due))

    def _probe_store(self) -> None:
        """While commits fail, writes are refused before they begin. A trial write ends that."""
        committer = self._resources.committer
        if committer.failure:
            trial = Change(_NO_MODEL)
            trial.put(SNAPSHOTS, 0, 0, bytes(1 << 16))
            trial.remove(SNAPSHOTS)
            self._start(None, "probe", lambda: committer.submit(Channel(), trial))

    def _expire(self) -> None:
        for writer in self._live_writers():
            self._start(writer, "expire", partial(expiry.expire, self._resources, writer))


async def _every(seconds: float, duty: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(seconds)
        duty()


async def _restart_timers(turn: Turn) -> None:
    turn.state.restart_timers()


async def _unshelve(turn: Turn) -> None:
    turn.state.alarms.unshelve(turn.change, turn.now)


async def _attend(writer: ModelWriter, streams: list[Stream]) -> None:
    for first in range(0, len(streams), _STREAMS_PER_TURN):
        await writer.in_turn(partial(attend_timers, streams[first : first + _STREAMS_PER_TURN]))
