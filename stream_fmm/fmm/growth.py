"""Expansion, the overlap test and contraction (the paper's Eq. 18 to 28)."""

import numpy as np

from stream_fmm.arrays import kernel, lean_kernel
from stream_fmm.fmm.boxes import CORE, COUNT, HIGH, LABEL, LOW, SUPPORT, Boxes, Reals
from stream_fmm.learning.memory import UNLABELLED

_ROUNDING = 1e-9


@lean_kernel
def expandable_box(
    boxes: Boxes, memberships: Reals, low: Reals, high: Reals, label: int, theta: float, least: float
) -> int:
    """The compatible box of highest membership, above `least`, that can take the input within Θ (Eq. 20), or -1."""
    labels, best, most = boxes.tally[LABEL], -1, memberships.dtype.type(least)
    for box in range(len(memberships)):
        if memberships[box] > most:
            compatible = labels[box] == label or labels[box] == UNLABELLED or label == UNLABELLED
            if compatible and _fits(boxes.shape, box, low, high, theta):
                best, most = box, memberships[box]
    return best


@lean_kernel
def _fits(shape: Reals, box: int, low: Reals, high: Reals, theta: float) -> bool:
    """The input's own width is allowed on top of Θ, or an interval wider than Θ could never join a box."""
    for axis in range(len(low)):
        start, end = shape[LOW, axis, box], shape[HIGH, axis, box]
        grows = low[axis] < start or high[axis] > end
        if grows and max(low[axis] - start, end - high[axis]) > theta + _ROUNDING:
            return False
    return True


@lean_kernel
def highest(memberships: Reals) -> int:
    """The first box of highest membership, or -1 if there is none."""
    best, most = -1, memberships.dtype.type(-1)
    for box in range(len(memberships)):
        if memberships[box] > most:
            best, most = box, memberships[box]
    return best


@lean_kernel
def expand(boxes: Boxes, box: int, low: Reals, high: Reals, label: int) -> None:
    """Eq. 18 and 19. An unlabelled box takes the class of the first labelled input that it absorbs."""
    shape, tally = boxes.shape, boxes.tally
    tally[SUPPORT, box] += 1
    if label != UNLABELLED:
        tally[LABEL, box] = label
    for axis in range(len(low)):
        shape[LOW, axis, box] = np.fmin(shape[LOW, axis, box], low[axis])
        shape[HIGH, axis, box] = np.fmax(shape[HIGH, axis, box], high[axis])
        shape[CORE, axis, box] += ((low[axis] + high[axis]) / 2 - shape[CORE, axis, box]) / tally[
            SUPPORT, box
        ]


@lean_kernel
def least_overlap(shape: Reals, first: int, second: int) -> int:
    """The axis on which two boxes overlap least (Eq. 21 to 24), or -1 if a cut cannot or need not part them.

    Equal bounds count as overlapping. An axis on which both are the same single value cannot be cut, and boxes
    that only touch are already parted.
    """
    best, least = -1, np.inf
    for axis in range(shape.shape[1]):
        forward = shape[HIGH, axis, first] - shape[LOW, axis, second]
        backward = shape[HIGH, axis, second] - shape[LOW, axis, first]
        if np.isnan(forward) or forward == backward == 0:
            continue
        overlap = min(forward, backward)
        if overlap <= 0:
            return -1
        if overlap < least:
            best, least = axis, overlap
    return best


@kernel
def contract(boxes: Boxes, box: int) -> None:
    """Part a box from each box of another class that it overlaps. An unlabelled box is parted from all."""
    shape, labels = boxes.shape, boxes.tally[LABEL]
    own, touching = labels[box], np.empty(boxes.totals[COUNT], np.int32)
    for other in range(len(touching)):
        touching[other] = (labels[other] != own) | (own == UNLABELLED)
    touching[box] = 0
    for axis in range(shape.shape[1]):
        lows, highs, left = shape[LOW, axis], shape[HIGH, axis], np.int32(0)
        start, end = lows[box], highs[box]
        for other in range(len(touching)):
            still = np.int32(0) if (lows[other] > end) | (highs[other] < start) else touching[other]
            touching[other] = still
            left = np.int32(left | still)
        if not left:
            return
    for other in range(len(touching)):
        cut = least_overlap(shape, box, other) if touching[other] else -1
        if cut >= 0:
            _cut(shape[LOW, cut], shape[HIGH, cut], box, other)


@lean_kernel
def _cut(low: Reals, high: Reals, first: int, second: int) -> None:
    """Eq. 25 to 28: a partial overlap is shared, and a box that holds the other gives up its smaller side."""
    left, right = (
        (first, second) if high[first] - low[second] <= high[second] - low[first] else (second, first)
    )
    if low[left] <= low[right] and high[left] <= high[right]:
        high[left] = low[right] = (high[left] + low[right]) / 2
    elif low[left] > low[right]:
        low[right] = high[left]
    else:
        high[left] = low[right]
