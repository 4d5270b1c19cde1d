"""The paper's form of the network: boxes on the input's own intervals, scaled by declared bounds."""

from collections.abc import Mapping

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.fmm.boxes import HIGH, HITS, LAST_ID, LOW, WINS, Boxes
from stream_fmm.fmm.growth import contract, learn_input
from stream_fmm.fmm.network import TINY, Network, Settings
from stream_fmm.fmm.pruning import prune
from stream_fmm.learning.columns import Columns
from stream_fmm.learning.memory import UNLABELLED, Memory

_TIE_BREAK = 1e-9


class InputAxes(Network):
    """It has an axis for each feature, and so for each pair of a middle and a width column."""

    def __init__(self, columns: Columns, settings: Settings) -> None:
        super().__init__(columns, settings)
        self._classes = 0
        self.boxes = Boxes.empty(settings.max_boxes, 0, np.float64)
        self._add_axes()

    def _add_axes(self) -> None:
        self.middles = np.array(list(self._columns.widths), np.int64)
        names = [self._columns.names[column] for column in self.middles]
        ranges = np.array([self._settings.bounds.get(name, (0, 1)) for name in names], float).reshape(-1, 2)
        self._origin, self._extent = ranges[:, 0], ranges[:, 1] - ranges[:, 0]
        gamma = self._settings.gamma
        self._gammas = np.array([gamma.get(n, 1) if isinstance(gamma, Mapping) else gamma for n in names])
        self.boxes = self.boxes.widened(len(names))

    def _intervals(self, table: Floats) -> zip[tuple[Floats, Floats]]:
        if len(self._columns.widths) > len(self.middles):
            self._add_axes()
        low, high = (end.take(self.middles, axis=1) for end in self._columns.ends(table))
        return zip((low - self._origin) / self._extent, (high - self._origin) / self._extent, strict=True)

    def _memberships(self, low: Floats, high: Floats) -> Floats:
        """Eq. 8 to 10. A missing feature costs nothing. Nearness of centres adds a trace, which breaks ties."""
        shape = self.boxes.shape[..., : self.boxes.size()]
        above, below = high[:, None] - shape[HIGH], shape[LOW] - low[:, None]
        ramp = np.fmax.reduce(self._gammas[:, None] * np.maximum(above, below), initial=0).clip(max=1)
        distance = np.fmax((above - below) ** 2 / 4, 0).sum(axis=0)
        memberships: Floats = (1 - ramp) * (1 - _TIE_BREAK) + _TIE_BREAK / (1 + distance)
        return memberships

    def _best_box(self, memberships: Floats) -> int:
        """Of those that have a class, or -1."""
        memberships = memberships * (self.boxes.labels() != UNLABELLED)
        return int(memberships.argmax()) if memberships.any() else -1

    def _best_boxes(self, table: Floats) -> list[int]:
        return [self._best_box(self._memberships(*interval)) for interval in self._intervals(table)]

    def absorb(self, table: Floats, label: int, time: int, theta: float, run_start: int) -> int:
        ((low, high),) = self._intervals(table)
        memberships = self._memberships(low, high)
        best = self._best_box(memberships)
        answer = UNLABELLED if best < 0 else int(self.boxes.labels()[best])
        box = learn_input(*self.boxes, memberships, low, high, label, time, theta, 0.0)
        if box >= 0 and self._settings.contraction:
            contract(self.boxes, box)
        return answer

    def refit(self, memory: Memory, priors: Floats, thetas: Floats, forgetting: bool) -> None:
        """The boxes stay as they grew. Only when rows are taken back do they grow again from those remembered."""
        self._classes = len(priors)
        if forgetting:
            _, axes, budget = self.boxes.shape.shape
            self.boxes = Boxes.empty(budget, axes, np.float64, self.boxes.totals[LAST_ID])
            for row, label, time in zip(memory.values, memory.labels, memory.times, strict=True):
                self.absorb(row[None], label, time, thetas[label], -1)

    def prune(self, memory: Memory, threshold: float, born_before: int) -> None:
        """As in the paper, each box's usage and accuracy are counted on the training rows."""
        labelled = memory.labels != UNLABELLED
        best = np.array(self._best_boxes(memory.values[labelled]), np.int64)
        right, budget = self.boxes.labels()[best] == memory.labels[labelled], self.boxes.tally.shape[1]
        self.boxes.tally[[WINS, HITS]] = [
            np.bincount(boxes, minlength=budget) for boxes in (best, best[right])
        ]
        prune(self.boxes, threshold, born_before)

    def scores(self, table: Floats) -> Floats:
        """Eq. 12 and 13: each class scores its best box."""
        scores, labels = np.full((len(table), self._classes + 1), TINY), self.boxes.labels()
        for own, interval in zip(scores, self._intervals(table), strict=True):
            np.maximum.at(own, labels, self._memberships(*interval))
        return scores[:, :UNLABELLED].copy()

    def bounds(self) -> tuple[Floats, Floats]:
        """Each box's low and high ends on the columns `middles`, in their own units."""
        shape = self.boxes.shape[..., : self.boxes.size()]
        low, high = (shape[end].T * self._extent + self._origin for end in (LOW, HIGH))
        rounding = 4 * np.spacing(np.abs(low) + np.abs(high) + np.abs(self._origin)) * (self._extent != 1)
        return low - rounding, high + rounding

    def state(self) -> State:
        return {"boxes": self.boxes.state()}

    def restore(self, state: State, classes: int) -> None:
        self._classes = classes
        self._add_axes()
        self.boxes.restore(state["boxes"], classes)
