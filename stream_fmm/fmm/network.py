"""What the two forms of the network share: their interface, and the steps of learning in order."""

import abc
from typing import NamedTuple

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Floats, Ints, kernel
from stream_fmm.fmm.boxes import COUNT, HITS, ID, LABEL, WINS, Boxes, Reals, add_box
from stream_fmm.fmm.growth import contract, expand, expandable_box, highest
from stream_fmm.fmm.pruning import YOUNG, prune
from stream_fmm.learning.memory import UNLABELLED, Memory


class Strongest(NamedTuple):
    """For each class, the box that gives it most of its score (-1 if it has none), and the membership in it."""

    boxes: Ints
    memberships: Floats


class Network(abc.ABC):
    """Rows are laid out by column, and classes are numbered from 0."""

    boxes: Boxes
    on_features = False
    """Whether a box's bounds on the features are the rule itself, and not a summary of it."""

    @abc.abstractmethod
    def absorb(self, row: Floats, label: int, time: int, theta: float, run_start: int) -> int:
        """Learn a row and return the id of the box that took it. `run_start` is negative if it is no fair test."""

    @abc.abstractmethod
    def refit(self, memory: Memory, priors: Floats, thetas: Floats, forgetting: bool) -> None:
        """`thetas` has an entry for each class, and a last one for unlabelled rows."""

    @abc.abstractmethod
    def answer(self, table: Floats, rules: Ints) -> Floats:
        """The probabilities of each row. If `rules` is not empty, it gets the id of each row's deciding rule."""

    def scores(self, table: Floats) -> Floats:
        return np.log(self.answer(table, np.zeros(0, np.int64)))

    @abc.abstractmethod
    def strongest(self, row: Floats) -> Strongest: ...

    @abc.abstractmethod
    def bounds(self, box: int, memory: Memory) -> tuple[Floats, Floats]:
        """The range that a box stands for on each column, in the column's own unit."""

    @abc.abstractmethod
    def state(self) -> State: ...

    @abc.abstractmethod
    def restore(self, state: State, classes: int) -> None: ...


@kernel
def learn_input(
    boxes: Boxes,
    memberships: Reals,
    low: Reals,
    high: Reals,
    label: int,
    time: int,
    theta: float,
    prune_below: float,
    contracts: bool,
    within: float,
) -> int:
    """Credit the nearest box, expand or add a box, contract, and prune. Returns the id of the input's box.

    Only boxes whose membership is above the share `within` of the nearest one's may expand.
    """
    tally, nearest = boxes.tally, highest(memberships)
    if label != UNLABELLED and nearest >= 0 and tally[LABEL, nearest] != UNLABELLED:
        tally[WINS, nearest] += 1
        tally[HITS, nearest] += tally[LABEL, nearest] == label
    least = within * memberships[nearest] if nearest >= 0 else 0.0
    box = expandable_box(boxes, memberships, low, high, label, theta, least)
    budget = tally.shape[1]
    if box >= 0:
        expand(boxes, box, low, high, label)
    else:
        if boxes.totals[COUNT] == budget:
            prune(boxes, time, prune_below, budget // 16 + 1)
        if boxes.totals[COUNT] == budget:
            return 0
        box = add_box(boxes, low, high, label, time)
    if contracts:
        contract(boxes, box)
    rule = int(boxes.stamps[ID, box])
    if time % YOUNG == YOUNG - 1:
        prune(boxes, time, prune_below, 0)
    return rule
