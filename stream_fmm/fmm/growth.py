"""Expansion, the overlap test and contraction (the paper's Eq. 14 to 28)."""

import numpy as np

from stream_fmm.arrays import Ints, Singles, kernel
from stream_fmm.fmm.boxes import (
    BORN,
    CORE,
    COUNT,
    HIGH,
    HITS,
    ID,
    LABEL,
    LAST_ID,
    LOW,
    SUPPORT,
    WINS,
    Boxes,
    Reals,
)
from stream_fmm.fmm.pruning import weakest_box
from stream_fmm.learning.memory import UNLABELLED

_ROUNDING = 1e-9


@kernel
def learn_input(
    shape: Reals,
    tally: Singles,
    stamps: Ints,
    totals: Ints,
    memberships: Reals,
    low: Reals,
    high: Reals,
    label: int,
    time: int,
    theta: float,
    within: float,
) -> int:
    """Credit the nearest box, then expand the best box that can take the input, or make one. Returns it, or -1.

    Only boxes whose membership is above the share `within` of the nearest one's are tried.
    """
    count, nearest, most = totals[COUNT], 0, 0.0
    for other in range(count):
        if memberships[other] > most:
            nearest, most = other, memberships[other]
    if count and label != UNLABELLED and tally[LABEL, nearest] != UNLABELLED:
        tally[WINS, nearest] += 1
        tally[HITS, nearest] += tally[LABEL, nearest] == label

    box, most = -1, within * most
    for other in range(count):
        own = tally[LABEL, other]
        if memberships[other] > most and ((own == label) | (own == UNLABELLED) | (label == UNLABELLED)):
            for axis in range(len(low)):
                # Eq. 20, with the input's own width allowed on top, or a wide interval could never join a box.
                start, end = shape[LOW, axis, other], shape[HIGH, axis, other]
                grows = (low[axis] < start) | (high[axis] > end)
                if grows & (max(low[axis] - start, end - high[axis]) > theta + _ROUNDING):
                    break
            else:
                box, most = other, memberships[other]

    if box < 0:
        box = count if count < tally.shape[1] else weakest_box(tally, stamps, time)
        if box < 0:
            return -1
        totals[COUNT], totals[LAST_ID] = max(count, box + 1), totals[LAST_ID] + 1
        stamps[ID, box], stamps[BORN, box] = totals[LAST_ID], time
        tally[LABEL, box], tally[SUPPORT, box], tally[WINS, box], tally[HITS, box] = label, 0, 0, 0
        for axis in range(len(low)):  # Eq. 14 to 17
            shape[LOW, axis, box], shape[HIGH, axis, box], shape[CORE, axis, box] = low[axis], high[axis], 0

    tally[SUPPORT, box] += 1
    if label != UNLABELLED:
        tally[LABEL, box] = label
    for axis in range(len(low)):  # Eq. 18 and 19
        shape[LOW, axis, box] = np.fmin(shape[LOW, axis, box], low[axis])
        shape[HIGH, axis, box] = np.fmax(shape[HIGH, axis, box], high[axis])
        offset = (low[axis] + high[axis]) / 2 - shape[CORE, axis, box]
        shape[CORE, axis, box] += offset / tally[SUPPORT, box]
    return int(box)


def contract(boxes: Boxes, box: int) -> None:
    """Part a box from each box of another class that it overlaps. An unlabelled box is parted from all."""
    labels = boxes.labels()
    low, high = boxes.shape[LOW, :, : len(labels)], boxes.shape[HIGH, :, : len(labels)]
    apart = ((low > high[:, box, None]) | (high < low[:, box, None])).any(axis=0)
    apart[box] = True
    for other in np.flatnonzero(~apart & ((labels != labels[box]) | (labels[box] == UNLABELLED))):
        # Eq. 21 to 24. An axis on which both are the same single value cannot be cut, but parts nothing either.
        forward, backward = high[:, box] - low[:, other], high[:, other] - low[:, box]
        overlaps = np.where(forward + backward > 0, np.minimum(forward, backward), np.inf)
        if 0 < overlaps.min(initial=np.inf) < np.inf:
            axis = overlaps.argmin()
            _cut(low[axis], high[axis], *((box, other) if forward[axis] <= backward[axis] else (other, box)))


def _cut(low: Reals, high: Reals, left: int, right: int) -> None:
    """Eq. 25 to 28: a partial overlap is shared, and a box that holds the other gives up its smaller side."""
    if low[left] <= low[right] and high[left] <= high[right]:
        high[left] = low[right] = (high[left] + low[right]) / 2
    elif low[left] > low[right]:
        low[right] = high[left]
    else:
        high[left] = low[right]
