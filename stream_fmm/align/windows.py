"""Closed windows, one at a time or as arrays."""

import math
from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple, SupportsIndex, overload

import numpy as np

from stream_fmm.align.features import HIGH, LOW
from stream_fmm.align.layout import Layout
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.inputs import Batch, Interval


class Table(NamedTuple):
    """The numbers behind some windows, a row to each."""

    layout: Layout
    starts: Floats
    ends: Floats
    features: Floats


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
            named = zip(self._table.layout.feature_names, self._values(), strict=True)
            self._features = {name: value for name, value in named if not math.isnan(value)}
        return self._features

    @property
    def intervals(self) -> dict[str, Interval]:
        """The range of each sensor that is not missing."""
        layout, values = self._table.layout, self._values()
        return {
            sensor: Interval(values[column + LOW], values[column + HIGH])
            for sensor, column in zip(layout.sensors, layout.columns.tolist(), strict=True)
            if not math.isnan(values[column + LOW])
        }

    @property
    def missing(self) -> list[str]:
        """The sensors that had neither a sample nor a value to hold."""
        present = self.intervals
        return [sensor for sensor in self._table.layout.sensors if sensor not in present]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Window):
            return NotImplemented
        return (self.start, self.end, self.features) == (other.start, other.end, other.features)

    def __hash__(self) -> int:
        return hash((self.start, self.end))

    def __repr__(self) -> str:
        return (
            f"Window(start={self.start}, end={self.end}, intervals={self.intervals}, missing={self.missing})"
        )

    def _values(self) -> list[float]:
        values: list[float] = self._table.features[self._row].tolist()
        return values


class Windows(list[Window]):
    """A list of `Window` that also gives its contents as arrays, a row to a window."""

    __slots__ = ("_table", "_tabled")

    def __init__(self, table: Table) -> None:
        self._table = table
        self._tabled = list(map(Window, repeat(table), range(len(table.ends)))) if len(table.ends) else []
        self += self._tabled

    @classmethod
    def join(cls, parts: Iterable["Windows"]) -> "Windows":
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
        return self._current().features.take(self._table.layout.columns + LOW, axis=1)

    @property
    def highs(self) -> Floats:
        """The highest values, laid out like `lows`."""
        return self._current().features.take(self._table.layout.columns + HIGH, axis=1)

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
    def __getitem__(self, index: slice) -> "Windows": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Window | Windows":
        if isinstance(index, slice):
            return Windows(_rows(self._current(), index))
        return super().__getitem__(index)

    def _current(self) -> Table:
        """The table, made again if the list has been changed."""
        if self != self._tabled:
            rows = [_rows(window._table, slice(window._row, window._row + 1)) for window in self]
            self._table, self._tabled = _stack([_rows(self._table, slice(0)), *rows]), list(self)
        return self._table


def _rows(table: Table, rows: slice) -> Table:
    return Table(
        table.layout, table.starts[rows], table.ends[rows], np.ascontiguousarray(table.features[rows])
    )


def _stack(tables: list[Table]) -> Table:
    if not tables or any(table.layout.feature_names != tables[0].layout.feature_names for table in tables):
        raise InputError("only windows with the same features can be put in one table")
    return Table(tables[0].layout, *map(np.concatenate, zip(*(table[1:] for table in tables), strict=True)))
