"""The default form of the network: boxes with cores and global weights, on axes learned from memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, Singles, kernel, lean_kernel
from stream_fmm.fmm.boxes import BORN, COUNT, ID, LABEL, LAST_ID, SUPPORT, Boxes
from stream_fmm.fmm.membership import core_memberships, strongest_box, weighted_score
from stream_fmm.fmm.network import Network, Strongest, learn_input
from stream_fmm.learning.columns import Columns
from stream_fmm.learning.fitting import fit_space
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.learning.space import Space, place_row, place_rows

REACH = 0.08
"""The squared distance at which membership has fallen to a quarter, when gamma is 1."""
_CLASS_SIDES = 512
_FEWEST_BOXES, _MOST_BOXES = 32, 128
"""The budget for each class is this many sides, which bounds the cost of a scan, within these counts of boxes."""
_REACH, _PRUNE_BELOW, _CONTRACTS, _SHARPNESS = range(4)
"""The entries of `tuning`. The sharpness is the power that turns scores into probabilities, and is learned."""
_WITHIN = 0.1
"""A box in which a row has less than this share of its best membership is not worth trying to expand."""
_CALIBRATION_RATE = 0.01

Parts = tuple[Any, Any, Floats, Floats]
"""The space and the boxes as plain tuples, which numba takes far faster than named ones, the tuning, the priors."""


class LearnedAxes(Network):
    def __init__(
        self,
        columns: Columns,
        max_boxes: int,
        gamma: float | Mapping[Any, float],
        prune_below: float,
        contracts: bool,
    ) -> None:
        self._columns = columns
        self._max_boxes = max_boxes
        self._gammas, overall = (gamma, 1.0) if isinstance(gamma, Mapping) else ({}, gamma)
        self._tuning = np.array([REACH / overall**2, prune_below, bool(contracts), 1.0], np.float64)
        self._space = Space.empty()
        self._priors = np.ones(0)
        self._clear_boxes(last_id=0)

    def _clear_boxes(self, last_id: int, at_least: int = 0) -> None:
        each = min(max(_CLASS_SIDES // max(len(self._space.axes), 1), _FEWEST_BOXES), _MOST_BOXES)
        budget = min(max(each * max(len(self._priors), 2), at_least), self._max_boxes)
        self.boxes = Boxes.empty(budget, len(self._space.axes), np.float32, last_id)
        self._parts = (tuple(self._space), tuple(self.boxes), self._tuning, self._priors)

    def absorb(self, row: Floats, label: int, time: int, theta: float, run_start: int) -> int:
        if label >= len(self._priors):
            return 0  # a new class brings a refit at once
        return _absorb_row(self._parts, row, label, time, theta, run_start)

    def refit(self, memory: Memory, priors: Floats, thetas: Floats, forgetting: bool) -> None:
        """Learn new axes, then grow the boxes again from the remembered rows, oldest first."""
        labels = memory.labels.copy()
        self._space, points = self._fit(memory.values, labels)
        self._priors = priors
        self._clear_boxes(self.boxes.totals[LAST_ID])
        memory.rules[:] = _absorb_points(
            self.boxes, self._tuning, points, labels, memory.times.copy(), thetas
        )

    def _fit(self, values: Floats, labels: Ints) -> tuple[Space, Singles]:
        if values.size == 0:
            return Space.empty(), np.empty((len(values), 0), np.float32)
        names = self._columns.names
        sensitivity = np.array([self._gammas.get(name, 1.0) for name in names], np.float32)
        labelled = labels != UNLABELLED
        if labelled.all() or not labelled.any():
            return fit_space(values, np.maximum(labels, 0), self._columns.typed, sensitivity, principal=True)
        space, _ = fit_space(
            values[labelled], labels[labelled], self._columns.typed, sensitivity, principal=True
        )
        return space, place_rows(tuple(space), values)

    def answer(self, table: Floats, rules: Ints) -> Floats:
        return _answer_rows(self._parts, table, rules)

    def scores(self, table: Floats) -> Floats:
        return np.log(self.answer(table, np.zeros(0, np.int64)) + 1e-300) / self._tuning[_SHARPNESS]

    def strongest(self, row: Floats) -> Strongest:
        memberships = np.empty(self.boxes.size(), np.float32)
        core_memberships(
            self.boxes.shape, place_rows(tuple(self._space), row[None])[0], self._tuning[_REACH], memberships
        )
        tally = self.boxes.tally
        found = [
            strongest_box(tally[LABEL], tally[SUPPORT], memberships, c) for c in range(len(self._priors))
        ]
        return Strongest(np.array(found), memberships[found].astype(np.float64))

    def bounds(self, box: int, memory: Memory) -> tuple[Floats, Floats]:
        """A box on learned axes is read through the rows that it absorbed."""
        rows = memory.values[memory.rules == self.boxes.stamps[ID, box]]
        low, high = self._columns.ends(rows)
        return np.fmin.reduce(low, initial=np.nan), np.fmax.reduce(high, initial=np.nan)

    def state(self) -> State:
        sharpness = float(self._tuning[_SHARPNESS])
        return {
            "space": self._space._asdict(),
            "priors": self._priors,
            "sharpness": sharpness,
            "boxes": self.boxes.state(),
        }

    def restore(self, state: State, classes: int) -> None:
        self._space = Space.from_state(state["space"], len(self._columns))
        self._priors = expect(state["priors"], np.float64, classes)
        self._tuning[_SHARPNESS] = state["sharpness"]
        require(self._tuning[_SHARPNESS] > 0 and (self._priors > 0).all())
        self._clear_boxes(last_id=0, at_least=state["boxes"]["tally"].shape[-1])
        self.boxes.restore(state["boxes"], classes)


@kernel
def _unpack(parts: Parts) -> tuple[Space, Boxes, Floats, Floats]:
    return Space(*parts[0]), Boxes(*parts[1]), parts[2], parts[3]


@lean_kernel
def _score(boxes: Boxes, priors: Floats, memberships: Singles, scores: Floats) -> None:
    labels, weights = boxes.tally[LABEL], boxes.tally[SUPPORT]
    for label in range(len(scores)):
        scores[label] = weighted_score(labels, weights, memberships, label) * priors[label]


@lean_kernel
def _normalise(scores: Floats, sharpness: float) -> int:
    """Turn scores into probabilities, and return the best class."""
    best, total = 0, 0.0
    for label in range(len(scores)):
        best = label if scores[label] > scores[best] else best
    top = scores[best]
    for label in range(len(scores)):
        scores[label] = 1.0 if label == best else (scores[label] / top) ** sharpness
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total
    return best


@kernel
def _answer_rows(parts: Parts, table: Floats, rules: Ints) -> Floats:
    space, boxes, tuning, priors = _unpack(parts)
    probabilities = np.empty((len(table), len(priors)))
    scaled, point = np.empty(len(space.pulse), np.float32), np.empty(len(space.axes), np.float32)
    memberships = np.empty(boxes.totals[COUNT], np.float32)
    for i in range(len(table)):
        place_row(space, table[i], scaled, point)
        core_memberships(boxes.shape, point, tuning[_REACH], memberships)
        _score(boxes, priors, memberships, probabilities[i])
        best = _normalise(probabilities[i], tuning[_SHARPNESS])
        if len(rules):
            rules[i] = boxes.stamps[
                ID, strongest_box(boxes.tally[LABEL], boxes.tally[SUPPORT], memberships, best)
            ]
    return probabilities


@kernel
def _absorb_row(
    parts: Parts,
    row: Floats,
    label: int,
    time: int,
    theta: float,
    run_start: int,
) -> int:
    space, boxes, tuning, priors = _unpack(parts)
    scaled, point = np.empty(len(space.pulse), np.float32), np.empty(len(space.axes), np.float32)
    memberships = np.empty(boxes.totals[COUNT], np.float32)
    place_row(space, row, scaled, point)
    core_memberships(boxes.shape, point, tuning[_REACH], memberships)
    if run_start >= 0 and label != UNLABELLED and len(priors) > 1:
        _calibrate(boxes, tuning, priors, memberships, label, run_start)
    return learn_input(
        boxes,
        memberships,
        point,
        point,
        label,
        time,
        theta,
        tuning[_PRUNE_BELOW],
        tuning[_CONTRACTS] > 0,
        _WITHIN,
    )


@kernel
def _calibrate(
    boxes: Boxes, tuning: Floats, priors: Floats, memberships: Singles, label: int, run_start: int
) -> None:
    """Move the confidence towards the hit rate.

    Labels come an episode at a time, after the answers were needed. So boxes born in this run of labels are left
    out: they would make every answer look easy.
    """
    scores, earlier = np.empty(len(priors)), np.empty(len(memberships), np.float32)
    _score(boxes, priors, memberships, scores)
    weights, born = boxes.tally[SUPPORT], boxes.stamps[BORN]
    for box in range(len(earlier)):
        earlier[box] = weights[box] * np.float32(born[box] < run_start)
    scores[label] = weighted_score(boxes.tally[LABEL], earlier, memberships, label) * priors[label]
    best = _normalise(scores, tuning[_SHARPNESS])
    step = _CALIBRATION_RATE * ((best == label) - scores[best])
    tuning[_SHARPNESS] = min(max(tuning[_SHARPNESS] * (1 + step), 0.1), 4.0)


@kernel
def _absorb_points(
    boxes: Boxes, tuning: Floats, points: Singles, labels: Ints, times: Ints, thetas: Floats
) -> Ints:
    """Learn rows that are already placed, and return the id of the box that took each."""
    rules, room = np.empty(len(points), np.int64), np.empty(boxes.tally.shape[1], np.float32)
    prune_below, contracts = tuning[_PRUNE_BELOW], tuning[_CONTRACTS] > 0
    for i in range(len(points)):
        point, label, memberships = points[i], labels[i], room[: boxes.totals[COUNT]]
        core_memberships(boxes.shape, point, tuning[_REACH], memberships)
        rules[i] = learn_input(
            boxes, memberships, point, point, label, times[i], thetas[label], prune_below, contracts, _WITHIN
        )
    return rules
