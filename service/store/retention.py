"""Removing the oldest samples and windows, a little at a time, but for those that a label holds."""

import math
from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass
from typing import NamedTuple

from service.store.changes import Change
from service.store.schema import EXPIRED, HELD, SAMPLES, USAGE, WINDOWS
from service.store.tables import Reader

KINDS = (SAMPLES, WINDOWS)
SAMPLE_KIND, WINDOW_KIND, _HELD_KIND = range(3)

STEP_BYTES = 8 << 20
STEP_ROWS = 1_000
_NOTHING = (math.inf, -math.inf)
_TRIMMED_TO = 0.9
"""A table that passes its limit is cut to this share of it, so that trimming has its pauses."""


@dataclass(slots=True)
class Usage:
    """The rows from position `passed` up to `counted` take `bytes` on disk. Earlier ones are held or gone."""

    passed: int = 0
    counted: int = 0
    bytes: int = 0


class Oldest(NamedTuple):
    position: int
    stream: int
    size: int
    earliest: float
    latest: float
    arrived: float
    grid: int


class Retention:
    """One model's. Only one task uses it: that task reads on a thread, and changes in the model's turn."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.usage = [Usage(), Usage(), Usage()]
        self.expired: dict[tuple[int, int], tuple[float, float]] = {}
        """For each kind and stream, the first and last time of what is gone."""

    def load(self) -> None:
        for kind, *usage in self._reader.select(USAGE):
            self.usage[kind] = Usage(*usage)
        self.expired = {
            (kind, stream): (first, last) for kind, stream, first, last in self._reader.select(EXPIRED)
        }

    @property
    def held_bytes(self) -> int:
        return self.usage[_HELD_KIND].bytes

    def count(self, kind: int, until: int) -> None:
        """Only the committing thread learns a compressed row's size, so new rows are counted from the store."""
        usage = self.usage[kind]
        while usage.counted < until:
            stop = min(until, usage.counted + 4 * STEP_BYTES)
            clause = "position >= ? AND position < ?"
            [(size,)] = self._reader.query("SUM(size)", KINDS[kind], clause, usage.counted, stop)
            usage.counted, usage.bytes = stop, usage.bytes + int(size or 0)

    def surplus(self, kind: int, limit: float, cutoff: float) -> list[Oldest]:
        """One step's worth of the rows that are past the limit, or arrived before `cutoff`."""
        usage, rows, freed = self.usage[kind], [], 0
        excess = usage.bytes - limit * _TRIMMED_TO if usage.bytes > limit else 0
        clause = "position >= ? AND position < ? ORDER BY position LIMIT ?"
        found = self._reader.query(
            ", ".join(Oldest._fields), KINDS[kind], clause, usage.passed, usage.counted, STEP_ROWS
        )
        for row in map(Oldest._make, found):
            if freed > STEP_BYTES or (freed >= excess and row.arrived >= cutoff):
                break
            rows.append(row)
            freed += row.size
        return rows

    def pass_over(
        self, change: Change, kind: int, rows: list[Oldest], holder: Callable[[Oldest], int | None], grid: int
    ) -> None:
        """Remove each row, unless `holder` names a label that holds it."""
        gone = []
        for row in rows:
            self.usage[kind].bytes -= row.size
            if (label := holder(row)) is None:
                gone.append(row)
            else:
                change.put(HELD, kind, row.position, label, row.size)
                self.usage[_HELD_KIND].bytes += row.size
        self.usage[kind].passed = rows[-1].position + 1
        self._remove(change, kind, gone, grid)

    def held_surplus(self, limit: int, deleted: Collection[int]) -> tuple[int, list[Oldest]]:
        """A kind, and rows of it to let go: those of deleted labels first, then of the label that holds most."""
        totals = self._reader.query("label, SUM(size)", HELD, "TRUE GROUP BY label")
        if not totals:
            self.usage[_HELD_KIND].bytes = 0
            return SAMPLE_KIND, []
        label = max(totals, key=lambda total: (total[0] in deleted, total[1]))[0]
        held = self._reader.query(
            "kind, position, size", HELD, "label = ? ORDER BY kind, position LIMIT ?", label, STEP_ROWS
        )
        kind, rows = held[0][0], []
        excess = min(self.held_bytes - limit * _TRIMMED_TO, STEP_BYTES)
        for own, position, size in held:
            if own == kind and excess > 0:
                found = self._reader.query(", ".join(Oldest._fields), KINDS[kind], "position = ?", position)
                rows.append(Oldest(*found[0]) if found else Oldest(position, 0, size, *_NOTHING, 0, 0))
                excess -= size
        return kind, rows

    def let_go(self, change: Change, kind: int, rows: list[Oldest], grid: int) -> None:
        self.usage[_HELD_KIND].bytes -= sum(row.size for row in rows)
        change.remove_each(HELD, f"kind = {kind} AND position", [row.position for row in rows])
        self._remove(change, kind, rows, grid)

    def follow_rebuild(self, change: Change) -> None:
        """Windows are now gone just where samples are."""
        for stream in {stream for _, stream in self.expired}:
            gone = self.expired[WINDOW_KIND, stream] = self.expired.get((SAMPLE_KIND, stream), _NOTHING)
            change.put(EXPIRED, WINDOW_KIND, stream, *gone)

    def _remove(self, change: Change, kind: int, rows: list[Oldest], grid: int) -> None:
        """Only windows of the present `grid` are missed."""
        change.remove_each(KINDS[kind], "position", [row.position for row in rows])
        for row in rows:
            if kind == SAMPLE_KIND or row.grid == grid:
                first, last = self.expired.get((kind, row.stream), _NOTHING)
                gone = self.expired[kind, row.stream] = min(first, row.earliest), max(last, row.latest)
                change.put(EXPIRED, kind, row.stream, *gone)
        for number, usage in enumerate(self.usage):
            change.put(USAGE, number, *astuple(usage))
