"""Give each feature a column, in the order that features first had a value."""

import struct
from collections.abc import Hashable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError, LimitError
from stream_fmm.features.feature import Feature, name_from_state, name_state
from stream_fmm.inputs import MAX_FEATURES, Batch, Rows
from stream_fmm.learning.parsing import Width, parse_rows

_DOUBLE = np.dtype(np.float64)
ABSURD = 1e100
"""Values of this size or more count as missing."""


def typed(name: Hashable) -> Feature:
    """What a column measures. A plain name is a sensor of its own, however it is spelled."""
    if isinstance(name, Width):
        return Feature(typed(name.feature).sensor, "width", "magnitude")
    return name if isinstance(name, Feature) else Feature(str(name), "")


class Columns:
    """With `intervals`, every feature gets a width column at once, and not only when it first has a width."""

    def __init__(self, intervals: bool) -> None:
        self.names: list[Hashable] = []
        self.typed: list[Feature] = []
        self.index: dict[Hashable, int] = {}
        self._intervals = intervals
        self._register([])

    def __len__(self) -> int:
        return len(self.names)

    def table(self, rows: Rows) -> Floats:
        """Lay rows out by column. Unknown features are left out."""
        plain = self.plain_table(rows)
        return self._arrange(as_batch(rows)) if plain is None else plain

    def plain_table(self, rows: Rows) -> Floats | None:
        """The quick way, for dicts that hold a number for each column and nothing else."""
        if isinstance(rows, Batch):
            return None
        width, packed = len(self.names), bytearray()
        try:
            for row in rows:
                if type(row) is not dict or len(row) != width:
                    return None
                packed += struct.pack(self._format, *self._values_of(row))
        except KeyError, TypeError, struct.error:
            return None
        return np.ndarray((len(rows), width), _DOUBLE, packed)

    def admit(self, rows: Rows) -> Iterator[Floats]:
        """Lay rows out in pieces, adding columns before the piece that first has a value for them.

        A bad row raises here and now, before any column is added.
        """
        plain = self.plain_table(rows)
        if plain is not None:
            return iter([plain])
        batch = as_batch(rows)
        return self._pieces(batch, self.arrivals(batch))

    def arrivals(self, batch: Batch) -> dict[int, set[Hashable]]:
        """The new columns that a batch brings, by the row that first has them. Raises if they are too many."""
        arrivals: dict[int, set[Hashable]] = {0: set()}
        for column, name in enumerate(batch.names):
            if name not in self.index and (present := np.isfinite(batch.values[:, column])).any():
                first = int(present.argmax())
                if not self._intervals:
                    arrivals.setdefault(first, set()).add(name)
                elif not isinstance(name, Width):
                    arrivals.setdefault(first, set()).update((name, Width(name)))
        total = len(self.names) + sum(map(len, arrivals.values()))
        if total > MAX_FEATURES:
            raise LimitError(f"the model would have {total} features and the limit is {MAX_FEATURES}")
        return arrivals

    def admit_whole(self, batch: Batch) -> Floats:
        """Add all of a batch's new columns at once, and lay it out."""
        self._register(sorted(set().union(*self.arrivals(batch).values()), key=repr))
        return self._arrange(batch)

    def _pieces(self, batch: Batch, arrivals: dict[int, set[Hashable]]) -> Iterator[Floats]:
        starts = sorted(arrivals)
        for start, stop in zip(starts, [*starts[1:], len(batch)], strict=True):
            if arrivals[start]:
                self._register(sorted(arrivals[start], key=repr))
            yield self._arrange(batch[start:stop])

    def _register(self, names: Sequence[Hashable]) -> None:
        for name in names:
            self.index[name] = len(self.names)
            self.names.append(name)
            self.typed.append(typed(name))
        self.widths = {self.index[n.feature]: i for i, n in enumerate(self.names) if isinstance(n, Width)}
        self._format = f"{len(self.names)}d"
        self._values_of = itemgetter(*self.names or [None])
        self._known_names: tuple[Hashable, ...] | None = None

    def _arrange(self, batch: Batch) -> Floats:
        if batch.names != self._known_names:
            position = {name: column for column, name in enumerate(batch.names)}
            self._sources = np.array([position.get(name, -1) for name in self.names], np.int64)
            self._absent = np.flatnonzero(self._sources < 0)
            self._known_names = batch.names
        if not batch.names:
            return np.full((len(batch), len(self.names)), np.nan)
        table = np.ascontiguousarray(batch.values.take(self._sources, axis=1), np.float64)
        if len(self._absent):
            table[:, self._absent] = np.nan
        if self.widths:
            middles, widths = table[:, list(self.widths)], table[:, list(self.widths.values())]
            table[:, list(self.widths.values())] = np.where(np.isnan(widths) & ~np.isnan(middles), 0, widths)
        return table

    def ends(self, table: Floats) -> tuple[Floats, Floats]:
        """The low and high end of each value, which differ for an interval. Absurd values become NaN."""
        middles = np.where(np.abs(table) < ABSURD, table, np.nan)
        halves = np.zeros_like(middles)
        halves[:, list(self.widths)] = np.nan_to_num(middles[:, list(self.widths.values())]) / 2
        return middles - halves, middles + halves

    def state(self) -> list[Any]:
        """The names, with a width as a list that holds its feature's name."""
        for name in self.names:
            if not isinstance(name, str | int | Width):
                raise InputError(f"to save a model, name features by text or whole numbers, unlike {name!r}")
        return [
            [name_state(name.feature)] if isinstance(name, Width) else name_state(name) for name in self.names
        ]

    def restore(self, state: list[Any]) -> None:
        self._register(
            [
                Width(name_from_state(*name)) if isinstance(name, list) else name_from_state(name)
                for name in state
            ]
        )


def as_batch(rows: Rows) -> Batch:
    return rows if isinstance(rows, Batch) else parse_rows(rows)
