"""Pruning by confidence factor (the paper's Eq. 30 to 32), and making room when the budget of boxes is full."""

import numpy as np

from stream_fmm.arrays import Floats, Ints, Singles, kernel
from stream_fmm.fmm.boxes import BORN, HITS, LABEL, SUPPORT, WINS, Boxes, Reals
from stream_fmm.inputs import MAX_CLASSES
from stream_fmm.learning.memory import UNLABELLED

ACCURACY_WEIGHT = 0.5
"""The paper's alpha."""
YOUNG = 100
"""A box is spared for this many inputs, unless the budget leaves no other choice."""


def confidence_factors(labels: Ints, classified: Reals, correct: Reals) -> Floats:
    """Eq. 30 to 32: the inputs that each box classified, and those that it got right, over its class's best."""
    counts = np.column_stack([classified, correct]).astype(np.float64)
    most = np.ones((MAX_CLASSES + 1, 2))
    np.maximum.at(most, labels, counts)
    factors: Floats = counts / most[labels] @ [1 - ACCURACY_WEIGHT, ACCURACY_WEIGHT]
    return factors


def prune(boxes: Boxes, threshold: float, born_before: int) -> None:
    """Drop the older labelled boxes whose factor is at most `threshold`. A class keeps its best box."""
    labels, count = boxes.labels(), boxes.size()
    factors = confidence_factors(labels, boxes.tally[WINS, :count], boxes.tally[HITS, :count])
    kept = (factors > threshold) | (boxes.stamps[BORN, :count] >= born_before) | (labels == UNLABELLED)
    order = np.argsort(-factors, kind="stable")
    kept[order[np.unique(labels[order], return_index=True)[1]]] = True
    boxes.keep(kept)


@kernel
def weakest_box(tally: Singles, stamps: Ints, time: int) -> int:
    """The box that gives way to a new one, or -1. It is of the class with most, so no rare class is pushed out.

    Weakest means least support, as a share of the class's best, plus smoothed hit rate.
    """
    sizes, group, most = np.empty(MAX_CLASSES + 1, np.float32), UNLABELLED, 1.0
    for label in range(len(sizes)):
        sizes[label] = 0
    largest = np.float32(1)
    for box in range(tally.shape[1]):
        place = np.uint32(tally[LABEL, box] - UNLABELLED)
        sizes[place] += 1
        if sizes[place] > largest:
            group, largest = int(tally[LABEL, box]), sizes[place]
    for box in range(tally.shape[1]):
        if tally[LABEL, box] == group:
            most = max(most, tally[SUPPORT, box])
    weakest, least = -1, np.inf
    for box in range(tally.shape[1]):
        if tally[LABEL, box] == group:
            age = time - stamps[BORN, box]
            worth = tally[SUPPORT, box] / most + (tally[HITS, box] + 1) / (tally[WINS, box] + 2)
            worth += 2 * (age < YOUNG) - 1e-12 * age
            if worth < least:
                weakest, least = box, worth
    return weakest
