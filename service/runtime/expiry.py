"""Applying retention to a model, and clearing away a deleted one, in steps between which requests go on."""

import ctypes
import logging
import platform
import time
from functools import partial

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
from stream_fmm.labels import Range, untils
from stream_fmm.pipeline import Pipeline

_log = logging.getLogger(__name__)

_DAY = 86_400
_LARGE_TABLES = (*KINDS, REPLIES)


def is_due(state: ModelState) -> bool:
    """Whether enough has been written to look at the limits of size again. A row can take twice its length."""
    limits = (state.settings.sample_retention_bytes, state.settings.retention_bytes)
    return any(
        position - usage.counted > min(limit // 32, STEP_BYTES)
        for position, usage, limit in zip(state.positions, state.retention.usage, limits, strict=False)
    )


async def expire(resources: Resources, writer: ModelWriter) -> None:
    state, settings, retention = writer.state, resources.settings, writer.state.retention

    async def positions(turn: Turn) -> tuple[int, int]:
        return state.positions

    async def pass_over(kind: int, rows: list[Oldest], turn: Turn) -> None:
        await turn.run(
            True, retention.pass_over, turn.change, kind, rows, _Holders(state, kind).find, state.history.grid
        )

    async def let_go(kind: int, rows: list[Oldest], turn: Turn) -> None:
        retention.let_go(turn.change, kind, rows, state.history.grid)

    async def drop_replies(last: int, turn: Turn) -> None:
        turn.change.remove(REPLIES, "position <= ?", last)

    written = await writer.in_turn(positions)
    for kind, limit, days in (
        (SAMPLE_KIND, settings.sample_retention_bytes, settings.sample_retention_days),
        (WINDOW_KIND, settings.retention_bytes, settings.retention_days),
    ):
        await resources.work(retention.count, kind, written[kind])
        while rows := await resources.work(retention.surplus, kind, limit, time.time() - days * _DAY):
            if resources.stopping:
                return
            if rows[-1].position >= state.saved_positions[kind]:
                await snapshots.save_streams(resources, writer)
            await writer.in_turn(partial(pass_over, kind, rows))
    while retention.held_bytes > (limit := settings.labelled_bytes) and not resources.stopping:
        deleted = {own.id for own in list(state.pipeline.logbook.ranges.values()) if own.deleted}
        kind, held = await resources.work(retention.held_surplus, limit, deleted)
        await writer.in_turn(partial(let_go, kind, held))
        if not state.activity["let_go"]:
            _log.warning(
                "Model %r has reached LABELLED_BYTES: its longest label loses its oldest data", state.name
            )
        state.activity["let_go"] += len(held)
    cutoff = time.time() - settings.idempotency_hours * 3_600
    while (last := await resources.work(records.last_old_reply, state.reader, cutoff, STEP_ROWS)) is not None:
        await writer.in_turn(partial(drop_replies, last))


class _Holders:
    """Finds a label that needs a row. Deleted ones count too, as they may be restored."""

    def __init__(self, state: ModelState, kind: int) -> None:
        self._logbook, window = state.pipeline.logbook, state.pipeline.model.window or 0.0
        self._margins = (CONTEXT_WINDOWS * window, window) if kind == SAMPLE_KIND else (0.0, 0.0)
        self._grids = (0,) if kind == SAMPLE_KIND else (state.history.grid, state.counters.grids)
        self._ranges: dict[int, list[tuple[Range, float]]] = {}

    def find(self, row: Oldest) -> int | None:
        if row.stream not in self._ranges:
            ranges = stream.ranges if (stream := self._logbook.by_id.get(row.stream)) else []
            pairs = zip(ranges[::-1], untils(ranges)[::-1], strict=True)
            self._ranges[row.stream] = sorted(pairs, key=lambda pair: pair[0].deleted)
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
