"""Closed windows, one at a time or as arrays."""

import math
from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple, SupportsIndex, overload

import numpy as np

from stream_fmm.align.layout import Layout
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.inputs import Batch, Interval


class Table(NamedTuple):
    """The numbers behind some windows, a row to each."""

    layout: Layout
    starts: Floats
    ends: Floats
    lows: Floats
    highs: Floats
    features: Floats

    @classmethod
    def empty(cls, layout: Layout) -> Table:
        by_sensor = np.empty((0, len(layout.sensors)))
        return cls(
            layout, np.empty(0), np.empty(0), by_sensor, by_sensor, np.empty((0, len(layout.feature_names)))
        )

    def rows(self, rows: slice) -> Table:
        return Table(self.layout, *(np.ascontiguousarray(array[rows]) for array in self[1:]))


class Window:
    """The time from `start` up to but not including `end`, in seconds, and what the sensors did in it."""

    __slots__ = ("_features", "_row", "_table")
    _features: dict[str, float]

    def __init__(self, table: Table, row: int) -> None:
        self._table = table
        self._row = row

    @property
    def start(self) -> float:
        return self._table.starts.item(self._row)

    @property
    def end(self) -> float:
        return self._table.ends.item(self._row)

    @property
    def features(self) -> dict[str, float]:
        """What `learn_one` takes. Features that could not be measured are left out."""
        if not hasattr(self, "_features"):
            named = zip(
                self._table.layout.feature_names, self._table.features[self._row].tolist(), strict=True
            )
            self._features = {name: value for name, value in named if not math.isnan(value)}
        return self._features

    @property
    def intervals(self) -> dict[str, Interval]:
        """The range of each sensor that is not missing."""
        table, row = self._table, self._row
        ranges = zip(table.layout.sensors, table.lows[row].tolist(), table.highs[row].tolist(), strict=True)
        return {sensor: Interval(low, high) for sensor, low, high in ranges if not math.isnan(low)}

    @property
    def missing(self) -> list[str]:
        """The sensors that had neither a sample nor a value to hold."""
        present = self.intervals
        return [sensor for sensor in self._table.layout.sensors if sensor not in present]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Window):
            return NotImplemented
        return all(
            getattr(self, part) == getattr(other, part) for part in ("start", "end", "intervals", "features")
        )

    def __hash__(self) -> int:
        return hash((self.start, self.end))

    def __repr__(self) -> str:
        return (
            f"Window(start={self.start}, end={self.end}, intervals={self.intervals}, missing={self.missing})"
        )


class Windows(list[Window]):
    """A list of `Window` that also gives its contents as arrays, a row to a window."""

    __slots__ = ("_table", "_tabled")

    def __init__(self, table: Table) -> None:
        self._table = table
        self._tabled = list(map(Window, repeat(table), range(len(table.ends)))) if len(table.ends) else []
        self += self._tabled

    @classmethod
    def join(cls, parts: Iterable[Windows]) -> Windows:
        """Put one or more results with the same features end to end."""
        return cls(_stack([part._current() for part in parts]))

    @property
    def starts(self) -> Floats:
        return self._current().starts

    @property
    def ends(self) -> Floats:
        return self._current().ends

    @property
    def batch(self) -> Batch:
        """The features, with NaN where one is missing."""
        return Batch(self._table.layout.feature_names, self._current().features)

    @property
    def sensors(self) -> tuple[str, ...]:
        return self._table.layout.sensors

    @property
    def lows(self) -> Floats:
        """The lowest value of each of `sensors`, with NaN where it is missing."""
        return self._current().lows

    @property
    def highs(self) -> Floats:
        """The highest values, laid out like `lows`."""
        return self._current().highs

    @property
    def missing(self) -> list[list[str]]:
        """Each window's missing sensors."""
        missing: list[list[str]] = [[] for _ in self]
        rows, sensors = np.isnan(self.lows).nonzero()
        for row, sensor in zip(rows.tolist(), sensors.tolist(), strict=True):
            missing[row].append(self.sensors[sensor])
        return missing

    @overload
    def __getitem__(self, index: SupportsIndex) -> Window: ...
    @overload
    def __getitem__(self, index: slice) -> Windows: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Window | Windows:
        if isinstance(index, slice):
            return Windows(self._current().rows(index))
        return super().__getitem__(index)

    def _current(self) -> Table:
        """The table, made again if the list has been changed."""
        if self != self._tabled:
            rows = [window._table.rows(slice(window._row, window._row + 1)) for window in self]
            self._table, self._tabled = _stack([self._table.rows(slice(0)), *rows]), list(self)
        return self._table


def _stack(tables: list[Table]) -> Table:
    if not tables or any(table.layout.feature_names != tables[0].layout.feature_names for table in tables):
        raise InputError("only windows with the same features can be put in one table")
    return Table(tables[0].layout, *map(np.concatenate, zip(*(table[1:] for table in tables), strict=True)))
