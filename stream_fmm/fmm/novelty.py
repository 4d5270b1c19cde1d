"""Tell when an input is unlike the classes that it could be given.

Learned axes are blind to a direction in which nothing has differed yet. So each class also keeps one box on the raw
features, its envelope. An input's strangeness is its largest gap to that box, in widths of the box.
"""

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, kernel
from stream_fmm.learning.columns import ABSURD, Columns
from stream_fmm.learning.memory import Memory
from stream_fmm.learning.scale import ROUNDING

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
        self.seen = 0
        """How many of the memory's rows they hold. The others are taken in only when they are needed."""

    def catch_up(self, memory: Memory) -> None:
        """Note how strange each row learned since was to its class, and widen that class's envelope by it."""
        if (rows := slice(self.seen, memory.size)).start < rows.stop:
            facts = memory.values[rows], memory.labels[rows].copy(), memory.scores[rows]
            _absorb(self._extremes, self._counts, *facts)
            self.seen = memory.size

    def refit(self, memory: Memory, columns: Columns, classes: int) -> None:
        """Draw the envelopes again, and set each class's limit by how strange its own rows looked on arrival."""
        self._extremes = np.full((classes, 2 * _DEPTH, len(columns)), np.inf)
        self._extremes[:, _HIGHS:] = -np.inf
        # Context looks strange for a while after any change of state, so it is given room without end.
        self._extremes[:, :, [feature.context for feature in columns.typed]] *= -1
        self._counts = np.zeros(classes, np.int64)
        _absorb(self._extremes, self._counts, memory.values, memory.labels.copy(), np.empty(0))
        self.seen = memory.size
        known = np.flatnonzero(~np.isnan(memory.scores))
        known = known[np.lexsort((memory.scores[known], memory.labels[known]))]
        sizes = np.bincount(memory.labels[known], minlength=classes)
        places = sizes.cumsum() - sizes + (_QUANTILE * (sizes - 1)).astype(np.int64)
        usual = np.append(memory.scores[known], 0)[places]
        least = _LEAST_LIMIT + _DOUBT / np.sqrt(self._counts)
        self._limits = np.maximum(np.minimum(_MARGIN * np.where(sizes, usual, 0), _MOST_LIMIT), least)

    def excess(self, table: Floats, row: int, label: int) -> float:
        """A row's strangeness to a class, over that class's limit."""
        return _strangeness(self._extremes, self._counts, table, row, label) / self._limits.item(label)

    def state(self) -> State:
        return {"extremes": self._extremes.copy(), "counts": self._counts.copy(), "limits": self._limits}

    def restore(self, state: State, columns: int, classes: int, rows: int) -> None:
        self.seen = rows
        self._extremes = expect(state["extremes"], np.float64, classes, 2 * _DEPTH, -1)
        self._counts = expect(state["counts"], np.int64, classes)
        self._limits = expect(state["limits"], np.float64, classes)
        require(self._extremes.shape[2] <= columns and (self._limits > 0).all())


@kernel
def _strangeness(extremes: Floats, counts: Ints, table: Floats, row: int, label: int) -> float:
    """The best known class lends half its width, as a few rows say little about spread.

    A row with no known feature, as when every name is misspelt, is like nothing that was learned.
    """
    known = 0
    for other in range(len(counts)):
        known = other if counts[other] > counts[known] else known
    rank = _DEPTH - 1 if counts[label] >= _ROWS_TO_TRIM else 0
    known_rank = _DEPTH - 1 if counts[known] >= _ROWS_TO_TRIM else 0
    largest, empty = 0.0, True
    for j in range(table.shape[1]):
        empty &= not abs(table[row, j]) < ABSURD
    for j in range(extremes.shape[2]):
        x, low, high = table[row, j], extremes[label, _LOWS + rank, j], extremes[label, _HIGHS + rank, j]
        if (x < low or x > high) and low <= high:
            lent = (extremes[known, _HIGHS + known_rank, j] - extremes[known, _LOWS + known_rank, j]) / 2
            width = high - low + max(lent, 0.0) + 1000 * ROUNDING * abs(low) + 1 / ABSURD
            gap = max(x - high, low - x) / width
            largest = gap if largest < gap < np.inf else largest
    return np.inf if empty else largest


@kernel
def _absorb(extremes: Floats, counts: Ints, table: Floats, labels: Ints, scores: Floats) -> None:
    """Sort each row's values into its class's extremes. `scores`, unless empty, gets its strangeness before that."""
    for row in range(len(table)):
        label = labels[row]
        if not 0 <= label < len(counts):
            continue
        if len(scores) and counts[label] >= _ROWS_TO_TRIM // 2:
            scores[row] = _strangeness(extremes, counts, table, row, label)
        counts[label] += 1
        for j in range(extremes.shape[2]):
            low = high = table[row, j]
            inside = extremes[label, _HIGHS - 1, j] <= low <= extremes[label, _HIGHS + _DEPTH - 1, j]
            for rank in range(_DEPTH if not inside and abs(low) < ABSURD else 0):
                if low < extremes[label, _LOWS + rank, j]:
                    low, extremes[label, _LOWS + rank, j] = extremes[label, _LOWS + rank, j], low
                if high > extremes[label, _HIGHS + rank, j]:
                    high, extremes[label, _HIGHS + rank, j] = extremes[label, _HIGHS + rank, j], high
