"""Tell when an input is unlike the classes that it could be given.

Learned axes are blind to a direction in which nothing has differed yet. So each class also keeps one box on the raw
features, its envelope. An input's strangeness is its largest gap to that box, in widths of the box.
"""

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, kernel, lean_kernel
from stream_fmm.learning.columns import ABSURD, Columns
from stream_fmm.learning.memory import Memory

_DEPTH = 3
"""An envelope keeps this many extremes on each side and is drawn at the innermost, so a stray row cannot stretch it."""
_ROWS_TO_TRIM = 20
_LOWS, _HIGHS = 0, _DEPTH
_QUANTILE = 0.99
_MARGIN = 2.0
_LEAST_LIMIT, _MOST_LIMIT = 0.3, 4.0
_DOUBT = 5.0
"""A class of n rows has this over the square root of n added to its least limit."""


class Envelopes:
    def __init__(self) -> None:
        self._extremes = np.empty((0, 2 * _DEPTH, 0))
        self._counts = np.zeros(0, np.int64)
        self._limits = np.empty(0)

    def absorb(self, row: Floats, label: int) -> float:
        """Widen a class's envelope, and return how strange the row was before that."""
        return _absorb(self._extremes, self._counts, row, label) if 0 <= label < len(self._counts) else np.nan

    def refit(self, memory: Memory, columns: Columns, classes: int) -> None:
        """Draw the envelopes again, and set each class's limit by how strange its own rows looked on arrival."""
        self._extremes = np.full((classes, 2 * _DEPTH, len(columns)), np.inf)
        self._extremes[:, _HIGHS:] = -np.inf
        # Context looks strange for a while after any change of state, so it is given room without end.
        context = [feature.context for feature in columns.typed]
        self._extremes[:, :, context] *= -1
        self._counts = np.zeros(classes, np.int64)
        _widen_by_rows(self._extremes, self._counts, memory.values, memory.labels.copy())
        self._limits = np.empty(classes)
        for label in range(classes):
            met = np.sort(memory.scores[memory.labels == label])
            met = met[: np.searchsorted(met, np.inf, side="right")]
            usual = met[int(_QUANTILE * (len(met) - 1))] if len(met) else 0.0
            self._limits[label] = max(
                min(_MARGIN * usual, _MOST_LIMIT), _LEAST_LIMIT + _DOUBT / self._counts[label] ** 0.5
            )

    def excess(self, table: Floats, probabilities: Floats) -> Floats:
        """Each row's strangeness over the limit, for the nearer of its two likeliest classes. Above 1 it is novel."""
        return _excess(self._extremes, self._counts, self._limits, table, probabilities)

    def gaps(self, row: Floats, label: int) -> Floats:
        """The strangeness of each feature."""
        gaps = np.zeros(len(row))
        _measure_gaps(self._extremes, self._counts, row, label, gaps[: self._extremes.shape[2]])
        return gaps

    def state(self) -> State:
        return {"extremes": self._extremes.copy(), "counts": self._counts.copy(), "limits": self._limits}

    def restore(self, state: State, columns: int, classes: int) -> None:
        self._extremes = expect(state["extremes"], np.float64, classes, 2 * _DEPTH, -1)
        self._counts = expect(state["counts"], np.int64, classes)
        self._limits = expect(state["limits"], np.float64, classes)
        require(self._extremes.shape[2] <= columns and (self._limits > 0).all())


@lean_kernel
def _measure_gaps(extremes: Floats, counts: Ints, row: Floats, label: int, gaps: Floats) -> float:
    """Returns the largest. The best known class lends half its width, as a few rows say little about spread."""
    known = 0
    for other in range(len(counts)):
        known = other if counts[other] > counts[known] else known
    rank = _DEPTH - 1 if counts[label] >= _ROWS_TO_TRIM else 0
    known_rank = _DEPTH - 1 if counts[known] >= _ROWS_TO_TRIM else 0
    low, high = extremes[label, _LOWS + rank], extremes[label, _HIGHS + rank]
    known_low, known_high = extremes[known, _LOWS + known_rank], extremes[known, _HIGHS + known_rank]
    for j in range(len(gaps)):
        above, below, lent = row[j] - high[j], low[j] - row[j], (known_high[j] - known_low[j]) / 2
        width = high[j] - low[j] + (lent if lent > 0 else 0.0) + 1e-6 * abs(low[j]) + 1 / ABSURD
        gap = (above if above > below else below) / width
        gaps[j] = gap if 0 < gap < np.inf and low[j] <= high[j] else 0.0
    largest = 0.0
    for gap in gaps:
        if gap > largest:
            largest = gap
    return largest


@lean_kernel
def _widen(extremes: Floats, row: Floats) -> None:
    least, less, low, most, more, high = (
        extremes[0],
        extremes[1],
        extremes[2],
        extremes[3],
        extremes[4],
        extremes[5],
    )
    for j in range(len(least)):
        x = row[j] if abs(row[j]) < ABSURD else np.inf
        first, second, third = least[j], less[j], low[j]
        least[j], less[j], low[j] = (
            _sort_in(x, -np.inf, first),
            _sort_in(x, first, second),
            _sort_in(x, second, third),
        )
    for j in range(len(most)):
        x = row[j] if abs(row[j]) < ABSURD else -np.inf
        first, second, third = most[j], more[j], high[j]
        most[j], more[j], high[j] = (
            _sort_in(x, first, np.inf),
            _sort_in(x, second, first),
            _sort_in(x, third, second),
        )


@lean_kernel
def _sort_in(x: float, low: float, high: float) -> float:
    x = low if x < low else x
    return high if x > high else x


@kernel
def _absorb(extremes: Floats, counts: Ints, row: Floats, label: int) -> float:
    strangeness = _measure_gaps(extremes, counts, row, label, np.empty(extremes.shape[2]))
    _widen(extremes[label], row)
    counts[label] += 1
    return strangeness if counts[label] > _ROWS_TO_TRIM // 2 else np.nan


@lean_kernel
def _widen_by_rows(extremes: Floats, counts: Ints, values: Floats, labels: Ints) -> None:
    for i in range(len(values)):
        if labels[i] >= 0:
            _widen(extremes[labels[i]], values[i])
            counts[labels[i]] += 1


@kernel
def _excess(extremes: Floats, counts: Ints, limits: Floats, table: Floats, probabilities: Floats) -> Floats:
    excess, gaps = np.empty(len(table)), np.empty(extremes.shape[2])
    for i in range(len(table)):
        first = second = 0
        for label in range(1, len(limits)):
            if probabilities[i, label] > probabilities[i, first]:
                first, second = label, first
            elif second == first or probabilities[i, label] > probabilities[i, second]:
                second = label
        excess[i] = _measure_gaps(extremes, counts, table[i], first, gaps) / limits[first]
        if excess[i] > 1:
            excess[i] = min(
                excess[i], _measure_gaps(extremes, counts, table[i], second, gaps) / limits[second]
            )
        if not _has_value(table[i]):
            excess[i] = np.inf
    return excess


@lean_kernel
def _has_value(row: Floats) -> bool:
    """A row with no known feature, as when every name is misspelt, is like nothing that was learned."""
    known = False
    for x in row:
        known |= abs(x) < ABSURD
    return known
