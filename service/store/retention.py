"""Removing the oldest samples and windows, a little at a time, but for those that a label holds."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from service.store.changes import Change
from service.store.schema import EXPIRED, HELD, HELD_BYTES, PASSED, SAMPLES, WINDOWS
from service.store.tables import Reader

KINDS = (SAMPLES, WINDOWS)
SAMPLE_KIND, WINDOW_KIND = range(2)

STEP_BYTES = 8 << 20
STEP_ROWS = 1_000
_NOTHING = (math.inf, -math.inf)


class Oldest(NamedTuple):
    position: int
    stream: int
    size: int
    earliest: float
    latest: float
    arrived: float
    grid: int


_COLUMNS = ", ".join(Oldest._fields)

type Holder = Callable[[Oldest], int | None]
"""Names a label that needs a row, if any does."""


class Retention:
    """One model's. Only one task uses it: that task reads on a thread, and changes in the model's turn.

    For each kind, rows before the position `passed` are gone, or held by a label; `held` has each label's bytes.
    `expired` has, for each kind and stream, the first and last time of what is gone.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.passed = [0, 0]
        self.held: Counter[int] = Counter()
        self.expired: dict[tuple[int, int], tuple[float, float]] = {}

    def load(self) -> None:
        for kind, position in self._reader.select(PASSED):
            self.passed[kind] = position
        self.held.update(dict(self._reader.select(HELD_BYTES)))
        self.expired = {
            (kind, stream): (first, last) for kind, stream, first, last in self._reader.select(EXPIRED)
        }

    def surplus(self, kind: int, before: float, cutoff: float) -> list[Oldest]:
        """One step's worth of the rows that lie before a position, or arrived before `cutoff`."""
        clause = "position >= ? ORDER BY position LIMIT ?"
        found = self._reader.query(_COLUMNS, KINDS[kind], clause, self.passed[kind], STEP_ROWS)
        found = [row for row in found if row[0] < found[0][0] + STEP_BYTES]
        return list(
            takewhile(lambda row: row.position < before or row.arrived < cutoff, map(Oldest._make, found))
        )

    def pass_over(self, change: Change, kind: int, rows: list[Oldest], holder: Holder, grid: int) -> None:
        self.passed[kind] = rows[-1].position + rows[-1].size
        change.put(PASSED, kind, self.passed[kind])
        self._hold_or_remove(change, kind, rows, holder, grid)

    def held_by(self, label: int, wanted: float) -> tuple[int, list[Oldest]]:
        """A kind, and the oldest rows of it that a label holds, up to so many bytes. Samples come first."""
        clause, rows = "label = ? ORDER BY kind, position LIMIT ?", []
        held = self._reader.query("kind, position, size", HELD, clause, label, STEP_ROWS)
        kind, wanted = held[0][0] if held else SAMPLE_KIND, min(wanted, STEP_BYTES)
        for own, position, size in held:
            if own == kind and wanted > 0:
                found = self._reader.query(_COLUMNS, KINDS[kind], "position = ?", position)
                rows.append(Oldest(*found[0]) if found else Oldest(position, 0, size, *_NOTHING, 0, 0))
                wanted -= size
        return kind, rows

    def let_go(
        self, change: Change, label: int, kind: int, rows: list[Oldest], holder: Holder, grid: int
    ) -> None:
        """`holder` may name another label. With no rows, the label holds nothing more."""
        self.held[label] -= sum(row.size for row in rows) if rows else self.held[label]
        change.put(HELD_BYTES, label, self.held[label])
        change.remove_each(
            HELD, f"label = {label} AND kind = {kind} AND position", [row.position for row in rows]
        )
        self._hold_or_remove(change, kind, rows, holder, grid)

    def follow_rebuild(self, change: Change) -> None:
        """Windows are now gone just where samples are."""
        for stream in {stream for _, stream in self.expired}:
            gone = self.expired[WINDOW_KIND, stream] = self.expired.get((SAMPLE_KIND, stream), _NOTHING)
            change.put(EXPIRED, WINDOW_KIND, stream, *gone)

    def _hold_or_remove(
        self, change: Change, kind: int, rows: list[Oldest], holder: Holder, grid: int
    ) -> None:
        """Only windows of the present `grid` are missed."""
        gone = []
        for row in rows:
            if (label := holder(row)) is not None:
                self.held[label] += row.size
                change.put(HELD, label, kind, row.position, row.size)
                change.put(HELD_BYTES, label, self.held[label])
                continue
            gone.append(row.position)
            if kind == SAMPLE_KIND or row.grid == grid:
                first, last = self.expired.get((kind, row.stream), _NOTHING)
                times = self.expired[kind, row.stream] = min(first, row.earliest), max(last, row.latest)
                change.put(EXPIRED, kind, row.stream, *times)
        change.remove_each(KINDS[kind], "position", gone)
