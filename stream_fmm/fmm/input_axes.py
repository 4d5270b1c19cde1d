"""The paper's form of the network: boxes on the input's own intervals, scaled by declared bounds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Floats, Ints
from stream_fmm.fmm.boxes import HIGH, ID, LABEL, LAST_ID, LOW, Boxes
from stream_fmm.fmm.membership import best_boxes, ramp_memberships
from stream_fmm.fmm.network import Network, Strongest, learn_input
from stream_fmm.learning.columns import Columns
from stream_fmm.learning.memory import Memory


class InputAxes(Network):
    """It has an axis for each feature, and so for each pair of a middle and a width column."""

    on_features = True

    def __init__(
        self,
        columns: Columns,
        max_boxes: int,
        gamma: float | Mapping[Any, float],
        prune_below: float,
        contracts: bool,
        bounds: Mapping[Any, tuple[float, float]],
    ) -> None:
        self._columns = columns
        self._gamma, self._bounds = gamma, bounds
        self._prune_below, self._contracts = float(prune_below), bool(contracts)
        self._classes = 0
        self.boxes = Boxes.empty(max_boxes, 0, np.float64)
        self._add_axes()

    def _add_axes(self) -> None:
        self._middles = np.array(list(self._columns.widths), np.int64)
        names = [self._columns.names[column] for column in self._middles]
        ranges = np.array([self._bounds.get(name, (0, 1)) for name in names], np.float64).reshape(-1, 2)
        self._origin, self._extent = ranges[:, 0], ranges[:, 1] - ranges[:, 0]
        gamma = self._gamma
        self._gammas = np.array(
            [gamma.get(n, 1) if isinstance(gamma, Mapping) else gamma for n in names], np.float64
        )
        self.boxes = self.boxes.widened(len(names))

    def _place(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        """The input's interval on each axis, and its membership in each box."""
        if len(self._columns.widths) > len(self._middles):
            self._add_axes()
        low, high = (
            (end[0, self._middles] - self._origin) / self._extent for end in self._columns.ends(row[None])
        )
        memberships = np.empty(self.boxes.size())
        ramp_memberships(self.boxes.shape, low, high, self._gammas, memberships)
        return low, high, memberships

    def absorb(self, row: Floats, label: int, time: int, theta: float, run_start: int) -> int:
        low, high, memberships = self._place(row)
        return learn_input(
            self.boxes, memberships, low, high, label, time, theta, self._prune_below, self._contracts, 0.0
        )

    def refit(self, memory: Memory, priors: Floats, thetas: Floats, forgetting: bool) -> None:
        """The boxes stay as they grew. Only when rows are taken back do they grow again from those remembered."""
        self._classes = len(priors)
        if forgetting:
            _, axes, budget = self.boxes.shape.shape
            self.boxes = Boxes.empty(budget, axes, np.float64, self.boxes.totals[LAST_ID])
            for row, label, time in zip(
                memory.values, memory.labels.tolist(), memory.times.tolist(), strict=True
            ):
                self.absorb(row, label, time, thetas[label], -1)

    def answer(self, table: Floats, rules: Ints) -> Floats:
        probabilities = np.empty((len(table), self._classes))
        for i, row in enumerate(table):
            boxes, memberships = self.strongest(row)
            probabilities[i] = memberships / memberships.sum()
            if len(rules):
                rules[i] = self.boxes.stamps[ID, boxes[memberships.argmax()]]
        return probabilities

    def strongest(self, row: Floats) -> Strongest:
        _, _, memberships = self._place(row)
        return Strongest(*best_boxes(self.boxes.tally[LABEL], memberships, self._classes))

    def bounds(self, box: int, memory: Memory) -> tuple[Floats, Floats]:
        ends = np.full((2, len(self._columns)), np.nan)
        ends[:, self._middles] = self.boxes.shape[[LOW, HIGH], :, box] * self._extent + self._origin
        return ends[0], ends[1]

    def state(self) -> State:
        return {"boxes": self.boxes.state()}

    def restore(self, state: State, classes: int) -> None:
        self._classes = classes
        self._add_axes()
        self.boxes.restore(state["boxes"], classes)
