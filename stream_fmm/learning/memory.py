"""The bounded memory of rows from which axes and rules are derived, and from which a label can be taken back."""

from collections.abc import Sequence

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.errors import InputError

UNLABELLED = -1
FULL_CLASSES = 5
"""Memory has room for this many full classes. With more, the largest give up rows, which keeps refits short."""
_FEWEST_ROWS = 16

_FACTS = ("label", "id", "time", "position")
_GOLDEN_RATIO = 0.6180339887498949
_SHORT_RUN = 64


class Memory:
    """Rows in the order that they came. Rows leave only in `thin` and `keep`.

    Beside each row stand its class, the caller's id, the count of rows before it (`time`), its place in its run of
    equal labels (`position`), and a score that its learner may give it.
    """

    def __init__(self, rows_per_class: int, recent_share: float) -> None:
        if not 1 <= rows_per_class <= 1_000_000:
            raise InputError("memory must be from 1 to 1,000,000 rows")
        self.rows_per_class = rows_per_class
        self.recent_share = recent_share
        self.size = 0
        self._values = np.empty((0, 0))
        self._facts = np.empty((0, len(_FACTS)), np.int64)
        self._scores = np.empty(0)

    @property
    def values(self) -> Floats:
        return self._values[: self.size]

    @property
    def scores(self) -> Floats:
        return self._scores[: self.size]

    @property
    def labels(self) -> Ints:
        return self._fact("label")

    @property
    def ids(self) -> Ints:
        return self._fact("id")

    @property
    def times(self) -> Ints:
        return self._fact("time")

    @property
    def runs(self) -> Ints:
        """The time at which each row's run of equal labels began."""
        return self.times - self._fact("position")

    def _fact(self, name: str) -> Ints:
        return self._facts[: self.size, _FACTS.index(name)]

    def append(self, row: Floats, facts: tuple[int, int, int, int]) -> None:
        if self.size == len(self._values):
            self.widen(row.size)
        self._values[self.size] = row
        self._facts[self.size] = facts
        self._scores[self.size] = np.nan
        self.size += 1

    def fill(self, values: Floats, labels: Ints) -> None:
        """Hold just these rows, as if they had come one by one. The array is kept, not copied."""
        times = np.arange(len(labels))
        starts = np.maximum.accumulate(times * (labels != np.roll(labels, 1)))
        self._facts = np.column_stack([labels, 0 * times, times, times - starts])
        self._values, self._scores, self.size = values, np.full(len(labels), np.nan), len(labels)

    def widen(self, width: int) -> None:
        """Make room for new features, which are missing from the rows so far."""
        size, capacity = self.size, max(len(self._values), self.size + self.size // 2 + 16)
        values, facts, scores = self.values, self._facts[:size], self.scores
        self._values = np.full((capacity, width), np.nan)
        self._facts = np.zeros((capacity, len(_FACTS)), np.int64)
        self._scores = np.zeros(capacity)
        self._values[:size, : values.shape[1]] = values
        self._facts[:size], self._scores[:size] = facts, scores

    def matching(self, ids: Sequence[int], labels: Sequence[int]) -> Flags:
        """Which rows have one of these pairs of id and class."""
        pairs = set(zip(ids, labels, strict=True))
        own = zip(self.ids.tolist(), self.labels.tolist(), strict=True)
        return np.array([pair in pairs for pair in own], bool)

    def keep(self, kept: Flags) -> None:
        rows = np.flatnonzero(kept)
        if len(rows) == self.size:
            return
        for array in (self._values, self._facts, self._scores):
            array[: len(rows)] = array[rows]
        self.size = len(rows)

    def thin(self) -> None:
        """Cut each class down to its newest rows and a sample of the older ones.

        The sample is uniform over short runs and ever sparser along a long one, so that one endless or wrong
        label cannot push out the short episodes that its class was taught before.
        """
        counts = np.bincount(self.labels - UNLABELLED)
        quota = self._quota(counts)
        if counts.max(initial=0) <= quota:
            return
        rank = (self.times * _GOLDEN_RATIO % 1) * np.maximum(self._fact("position"), _SHORT_RUN)
        recent = int(quota * self.recent_share)
        kept = np.ones(self.size, bool)
        for label in np.flatnonzero(counts > quota) + UNLABELLED:
            rows = np.flatnonzero(self.labels == label)
            older = rows[: len(rows) - recent]
            kept[older[np.argsort(rank[older], kind="stable")[quota - recent :]]] = False
        self.keep(kept)

    def _quota(self, counts: Ints) -> int:
        quota = self.rows_per_class
        while quota > _FEWEST_ROWS and np.minimum(counts, quota).sum() > FULL_CLASSES * self.rows_per_class:
            quota -= 1 + quota // 32
        return quota

    def state(self) -> State:
        parts = {"values": self.values, "facts": self._facts[: self.size], "scores": self.scores}
        return {name: array.copy() for name, array in parts.items()}

    def restore(self, state: State, width: int, classes: int) -> None:
        self.size = len(state["values"])
        self._values = expect(state["values"], np.float64, self.size, width)
        self._facts = expect(state["facts"], np.int64, self.size, len(_FACTS))
        self._scores = expect(state["scores"], np.float64, self.size)
        require(set(self.labels.tolist()) - {UNLABELLED} == set(range(classes)))
