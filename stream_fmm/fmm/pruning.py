"""Pruning by confidence factor (the paper's Eq. 30 to 32)."""

import numpy as np

from stream_fmm.arrays import Floats, kernel
from stream_fmm.fmm.boxes import BORN, COUNT, HITS, LABEL, SUPPORT, WINS, Boxes, remove_box
from stream_fmm.inputs import MAX_CLASSES
from stream_fmm.learning.memory import UNLABELLED

ACCURACY_WEIGHT = 0.5
YOUNG = 100
"""A box is spared for this many inputs, unless the budget leaves no other choice."""


@kernel
def confidence_factors(boxes: Boxes) -> Floats:
    """Half usage, as a share of that of the class's most used box, and half smoothed hit rate."""
    tally, count = boxes.tally, boxes.totals[COUNT]
    most = np.zeros(MAX_CLASSES + 1)
    for box in range(count):
        group = int(tally[LABEL, box]) - UNLABELLED
        most[group] = max(most[group], tally[SUPPORT, box])
    factors = np.empty(count)
    for box in range(count):
        usage = tally[SUPPORT, box] / most[int(tally[LABEL, box]) - UNLABELLED]
        accuracy = (tally[HITS, box] + 1) / (tally[WINS, box] + 2)
        factors[box] = (1 - ACCURACY_WEIGHT) * usage + ACCURACY_WEIGHT * accuracy
    return factors


@kernel
def prune(boxes: Boxes, time: int, threshold: float, room: int) -> None:
    """Drop the grown boxes whose factor is at most `threshold`, then the weakest until `room` places are free.

    Room is taken from the class with most boxes, so that a busy class cannot push out a rare one. A class always
    keeps its last box.
    """
    factors = confidence_factors(boxes)
    labels, born = boxes.tally[LABEL], boxes.stamps[BORN]
    sizes = np.zeros(MAX_CLASSES + 1, np.int64)
    for box in range(len(factors)):
        sizes[int(labels[box]) - UNLABELLED] += 1
        factors[box] += 1.0 if time - born[box] < YOUNG else 0.0
    for box in range(len(factors) - 1, -1, -1):
        group = int(labels[box]) - UNLABELLED
        if factors[box] <= threshold and (sizes[group] > 1 or group == 0):
            sizes[group] -= 1
            _drop(boxes, factors, box)
    while len(labels) - boxes.totals[COUNT] < room:
        group = int(sizes.argmax())
        if sizes[group] == 0 or (sizes[group] == 1 and group > 0):
            return
        weakest = -1
        for box in range(boxes.totals[COUNT]):
            if labels[box] - UNLABELLED == group and (
                weakest < 0 or (factors[box], born[box]) < (factors[weakest], born[weakest])
            ):
                weakest = box
        sizes[group] -= 1
        _drop(boxes, factors, weakest)


@kernel
def _drop(boxes: Boxes, factors: Floats, box: int) -> None:
    remove_box(boxes, box)
    factors[box] = factors[boxes.totals[COUNT]]
