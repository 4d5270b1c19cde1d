"""Applying retention to a model, and clearing away a deleted one, in steps between which requests go on."""

import ctypes
import logging
import platform
import time
from functools import partial
from operator import gt

from service.runtime import snapshots
from service.runtime.state import ModelState
from service.runtime.turn import Resources, Turn
from service.runtime.writer import ModelWriter
from service.store import records
from service.store.changes import Change
from service.store.commits import Channel
from service.store.retention import KINDS, SAMPLE_KIND, STEP_BYTES, STEP_ROWS, WINDOW_KIND, Oldest
from service.store.schema import MODELS, REPLIES, TABLES
from stream_fmm.backfill import CONTEXT_WINDOWS
from stream_fmm.pipeline import Pipeline
from stream_fmm.teaching.labels import Range, untils

_log = logging.getLogger(__name__)

_DAY = 86_400
_TRIMMED_TO = 0.9
"""What passes its limit is cut to this share of it, so that trimming has its pauses."""
_LARGE_TABLES = (*KINDS, REPLIES)


def _room(state: ModelState, kind: int) -> tuple[int, float]:
    """The bytes that samples or windows take, and may take. With one limit for both, each is sure of half."""
    used = [
        position - passed for position, passed in zip(state.positions, state.retention.passed, strict=True)
    ]
    whole, own = state.settings.retention_bytes, state.settings.sample_retention_bytes
    return used[kind], (own, whole)[kind] if own else max(whole / 2, whole - used[1 - kind])


def is_due(state: ModelState) -> bool:
    return any(gt(*_room(state, kind)) for kind in (SAMPLE_KIND, WINDOW_KIND))


async def expire(resources: Resources, writer: ModelWriter) -> None:
    state, settings, retention = writer.state, resources.settings, writer.state.retention

    async def pass_over(kind: int, rows: list[Oldest], turn: Turn) -> None:
        holder = _Holders(state, kind).find
        await turn.run(True, retention.pass_over, turn.change, kind, rows, holder, state.history.grid)

    async def let_go(label: int, kind: int, rows: list[Oldest], turn: Turn) -> None:
        """What a deleted label held passes to one in force, if there is one."""
        holder = _Holders(state, kind, deleted=False).find if is_deleted(label) else lambda row: None
        await turn.run(True, retention.let_go, turn.change, label, kind, rows, holder, state.history.grid)

    async def drop_replies(last: int, turn: Turn) -> None:
        turn.change.remove(REPLIES, "position <= ?", last)

    def is_deleted(label: int) -> bool:
        return (own := state.pipeline.logbook.ranges.get(label)) is None or own.deleted

    for kind, days in enumerate(
        (settings.sample_retention_days or settings.retention_days, settings.retention_days)
    ):
        used, limit = _room(state, kind)
        before = state.positions[kind] - limit * _TRIMMED_TO if used > limit else 0
        while rows := await resources.work(retention.surplus, kind, before, time.time() - days * _DAY):
            if resources.stopping:
                return
            if rows[-1].position >= state.saved_positions[kind]:
                await snapshots.save_streams(resources, writer)
            await writer.in_turn(partial(pass_over, kind, rows))
    kept = settings.labelled_bytes * (_TRIMMED_TO if retention.held.total() > settings.labelled_bytes else 1)
    while (excess := retention.held.total() - kept) > 0 and not resources.stopping:
        label = max(+retention.held, key=lambda label: (is_deleted(label), retention.held[label]))
        _log.warning("Model %r is past LABELLED_BYTES, so label %d loses its oldest data", state.name, label)
        await writer.in_turn(partial(let_go, label, *await resources.work(retention.held_by, label, excess)))
    cutoff = time.time() - settings.idempotency_hours * 3_600
    while (last := await resources.work(records.last_old_reply, state.reader, cutoff, STEP_ROWS)) is not None:
        await writer.in_turn(partial(drop_replies, last))


class _Holders:
    """Finds a label that needs a row. As a rule `deleted` ones count too, as they may be restored."""

    def __init__(self, state: ModelState, kind: int, deleted: bool = True) -> None:
        self._deleted = deleted
        self._logbook, window = state.pipeline.logbook, state.pipeline.model.window or 0.0
        self._margins = (CONTEXT_WINDOWS * window, window) if kind == SAMPLE_KIND else (0.0, 0.0)
        self._grids = (0,) if kind == SAMPLE_KIND else (state.history.grid, state.counters.grids)
        self._ranges: dict[int, list[tuple[Range, float]]] = {}

    def find(self, row: Oldest) -> int | None:
        if row.stream not in self._ranges:
            ranges = stream.ranges if (stream := self._logbook.by_id.get(row.stream)) else []
            pairs = zip(ranges[::-1], untils(ranges)[::-1], strict=True)
            self._ranges[row.stream] = sorted(
                (pair for pair in pairs if self._deleted or not pair[0].deleted),
                key=lambda pair: pair[0].deleted,
            )
        earliest, latest = row.earliest - self._margins[1], row.latest + self._margins[0]
        holders = (
            own.id for own, until in self._ranges[row.stream] if own.start <= latest and until >= earliest
        )
        return next(holders, None) if row.grid in self._grids else None


def remove_model(change: Change, state: ModelState) -> None:
    """Its large tables are left to `purge`, so that they hold up no other model's commit."""
    state.pipeline = Pipeline(eager=False)
    state.timers.clear()
    state.unsaved.clear()
    state.exists, state.counters.deleted = False, 1
    for table in TABLES:
        if table not in (*_LARGE_TABLES, MODELS):
            change.remove(table)


async def purge(resources: Resources, state: ModelState) -> None:
    """Remove what is left of a deleted model, and then its mark."""
    for table in _LARGE_TABLES:
        while (first := (await resources.work(state.reader.query, "MIN(position)", table))[0][0]) is not None:
            if resources.stopping:
                return
            step = Change(state.id)
            step.remove(table, "position < ?", first + STEP_BYTES)
            await resources.committer.submit(Channel(), step)
    last = Change(state.id)
    last.remove(MODELS)
    await resources.committer.submit(Channel(), last)
    if platform.libc_ver()[0] == "glibc":
        await resources.work(
            ctypes.CDLL(None).malloc_trim, 0
        )  # It keeps what threads have freed until asked.
