"""The default form of the network: boxes with cores and global weights, on axes learned from memory."""

import math
from collections.abc import Mapping

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, Singles, kernel
from stream_fmm.fmm.boxes import BORN, CORE, COUNT, LABEL, LAST_ID, SUPPORT, Boxes
from stream_fmm.fmm.growth import contract, learn_input
from stream_fmm.fmm.network import TINY, Network, Settings
from stream_fmm.fmm.pruning import prune
from stream_fmm.learning.columns import Columns
from stream_fmm.learning.fitting import fit_space
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.learning.space import Space

REACH = 0.08
"""The squared distance at which membership has fallen to a quarter, when gamma is 1."""
_CLASS_SIDES = 512
_FEWEST_BOXES, _MOST_BOXES = 32, 128
"""The budget for each class is this many sides, which bounds the cost of a scan, within these counts of boxes."""
_WITHIN = 0.1
"""A box in which a row has less than this share of its best membership is not worth trying to expand."""
_CALIBRATION_RATE = 0.01
_LEAST_SHARPNESS, _MOST_SHARPNESS = 0.1, 4.0


class LearnedAxes(Network):
    def __init__(self, columns: Columns, settings: Settings) -> None:
        super().__init__(columns, settings)
        gamma = settings.gamma
        self._gammas, self._reach = (gamma, REACH) if isinstance(gamma, Mapping) else ({}, REACH / gamma**2)
        self._facts, self._last_birth = np.empty((1, 3)), math.inf
        self._use(Space.empty(), np.ones(0), last_id=0)

    def _use(self, space: Space, priors: Floats, last_id: int, at_least: int = 0) -> None:
        """Start with no boxes in this space."""
        each = min(max(_CLASS_SIDES // max(len(space.axes), 1), _FEWEST_BOXES), _MOST_BOXES)
        budget = min(max(each * max(len(priors), 2), at_least), self._settings.max_boxes)
        self._space, self._priors = space, priors
        self.boxes = Boxes.empty(budget, len(space.axes), np.float32, last_id)
        self._last: tuple[bytes, Singles, Floats] | None = None

    def _judge(self, table: Floats) -> tuple[Singles, Floats]:
        """Points and scores. A lone row's are kept, as it is usually learned right after it was predicted."""
        row, last = table.tobytes() if len(table) == 1 else None, self._last
        if last is not None and last[0] == row:
            return last[1:]
        points = self._space.place(table)
        scores = np.empty((len(table), len(self._priors)))
        _score_points(*self.boxes, self._reach, self._priors, points, scores, UNLABELLED, 0)
        self._last = None if row is None else (row, points, scores)
        return points, scores

    def scores(self, table: Floats) -> Floats:
        return self._judge(table)[1]

    def absorb(self, table: Floats, label: int, time: int, theta: float, run_start: int) -> int:
        (points, scores), self._last = self._judge(table), None
        own = scores.tolist()[0]
        answer = own.index(max(own)) if own else UNLABELLED
        if label >= len(own):
            return answer  # a new class brings a refit at once
        if run_start >= 0 and label != UNLABELLED and len(own) > 1:
            if run_start <= self._last_birth:
                # Labels come an episode at a time, after the answers were needed. Boxes born in this run of
                # labels would make every answer look easy.
                _score_points(*self.boxes, self._reach, self._priors, points, scores, label, run_start)
                own = scores.tolist()[0]
            self._calibrate(own, label)
        self._facts[0] = label, time, theta
        if self.boxes.stamps.item(BORN, self._grow(points, self._facts)) == time:
            self._last_birth = time
        return answer

    def _calibrate(self, scores: list[float], label: int) -> None:
        """Move the confidence towards the hit rate."""
        top, power = max(scores), self.sharpness
        confidence = 1 / sum([(score / top) ** power for score in scores])
        power *= 1 + _CALIBRATION_RATE * ((scores[label] == top) - confidence)
        if _LEAST_SHARPNESS < power < _MOST_SHARPNESS:
            self.sharpness = power

    def _grow(self, points: Singles, facts: Floats) -> int:
        """Returns the box that took the last point."""
        if not self._settings.contraction:
            return _absorb_points(*self.boxes, self._reach, points, facts)
        box = -1
        for one in zip(points[:, None], facts[:, None], strict=True):
            if (box := _absorb_points(*self.boxes, self._reach, *one)) >= 0:
                contract(self.boxes, box)
        return box

    def refit(self, memory: Memory, priors: Floats, thetas: Floats, forgetting: bool) -> None:
        """Learn new axes, then grow the boxes again from the remembered rows, oldest first."""
        space, points = self._fit(memory.values, memory.labels)
        self._use(space, priors, self.boxes.totals[LAST_ID])
        self._grow(points, np.column_stack([memory.labels, memory.times, thetas[memory.labels]]))

    def _fit(self, values: Floats, labels: Ints) -> tuple[Space, Singles]:
        if values.size == 0:
            return Space.empty(), np.empty((len(values), 0), np.float32)
        sensitivity = np.array([self._gammas.get(name, 1.0) for name in self._columns.names], np.float32)
        labelled, features = labels != UNLABELLED, self._columns.typed
        if labelled.all() or not labelled.any():
            return fit_space(values, np.maximum(labels, 0), features, sensitivity, principal=True)
        space, _ = fit_space(values[labelled], labels[labelled], features, sensitivity, principal=True)
        return space, space.place(values)

    def prune(self, memory: Memory, threshold: float, born_before: int) -> None:
        prune(self.boxes, threshold, born_before)
        self._last = None

    def state(self) -> State:
        fitted = {"space": self._space.state(), "priors": self._priors, "sharpness": self.sharpness}
        return fitted | {"boxes": self.boxes.state()}

    def restore(self, state: State, classes: int) -> None:
        space = Space.from_state(state["space"], len(self._columns))
        self._use(space, expect(state["priors"], np.float64, classes), 0, state["boxes"]["tally"].shape[-1])
        self.sharpness = float(state["sharpness"])
        require(self.sharpness > 0 and (self._priors > 0).all())
        self.boxes.restore(state["boxes"], classes)


@kernel
def core_memberships(shape: Singles, count: int, reach: float, point: Singles, memberships: Singles) -> None:
    """1 at a box's core. The tail is a power law, so far boxes keep their order and no single axis has a veto."""
    for box in range(count):
        memberships[box] = reach
    for axis in range(len(point)):
        x = point[axis]
        for box in range(count):
            offset = x - shape[CORE, axis, box]
            memberships[box] += offset * offset
    for box in range(count):
        nearness = np.float32(reach) / memberships[box]
        memberships[box] = nearness * nearness


@kernel
def _score_points(
    shape: Singles,
    tally: Singles,
    stamps: Ints,
    totals: Ints,
    reach: float,
    priors: Floats,
    points: Singles,
    scores: Floats,
    hidden: int,
    since: int,
) -> None:
    """A class scores its boxes' mean membership, weighted by support, without class `hidden`'s born `since`."""
    count = totals[COUNT]
    memberships, weights = np.empty(count, np.float32), np.empty(count, np.float32)
    masses = np.empty(len(priors), np.float32)
    for label in range(len(priors)):
        masses[label] = 1e-30
    for box in range(count):
        label = int(tally[LABEL, box])
        counts = label != UNLABELLED and (label != hidden or stamps[BORN, box] < since)
        weights[box] = tally[SUPPORT, box] if counts else 0
        if counts:
            masses[label] += weights[box]
    for i in range(len(points)):
        core_memberships(shape, count, reach, points[i], memberships)
        for label in range(len(priors)):
            scores[i, label] = 0
        for box in range(count):
            if weights[box]:
                scores[i, np.uint32(tally[LABEL, box])] += weights[box] * memberships[box]
        for label in range(len(priors)):
            scores[i, label] = scores[i, label] / masses[label] * priors[label] + TINY


@kernel
def _absorb_points(
    shape: Singles, tally: Singles, stamps: Ints, totals: Ints, reach: float, points: Singles, facts: Floats
) -> int:
    """`facts` has each point's class, time and Θ. Returns the box that took the last."""
    box, memberships = -1, np.empty(tally.shape[1], np.float32)
    for i in range(len(points)):
        point, label, time = points[i], int(facts[i, 0]), int(facts[i, 1])
        core_memberships(shape, totals[COUNT], reach, point, memberships)
        box = learn_input(
            shape, tally, stamps, totals, memberships, point, point, label, time, facts[i, 2], _WITHIN
        )
    return box
