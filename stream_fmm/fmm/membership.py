"""How well an input belongs to each box, and so to each class."""

import numpy as np

from stream_fmm.arrays import Floats, Ints, Singles, kernel, lean_kernel
from stream_fmm.fmm.boxes import CORE, HIGH, LOW, Reals

_TIE_BREAK = 1e-9
_TINY = 1e-300


@lean_kernel
def ramp_memberships(shape: Reals, low: Reals, high: Reals, gamma: Floats, memberships: Floats) -> None:
    """The paper's Eq. 8 to 10. A missing feature costs nothing.

    Nearness of centres adds a trace, which breaks ties, those at zero too.
    """
    for box in range(len(memberships)):
        worst, distance = 0.0, 0.0
        for axis in range(len(low)):
            above, below = high[axis] - shape[HIGH, axis, box], shape[LOW, axis, box] - low[axis]
            if not np.isnan(above):
                worst = max(worst, gamma[axis] * above, gamma[axis] * below)
                distance += ((above - below) / 2) ** 2
        memberships[box] = (1 - min(worst, 1.0)) * (1 - _TIE_BREAK) + _TIE_BREAK / (1 + distance)


@kernel
def best_boxes(labels: Singles, memberships: Floats, classes: int) -> tuple[Ints, Floats]:
    """Each class scores its best box (Eq. 12). Returns those boxes and scores."""
    boxes, scores = np.full(classes, -1), np.full(classes, _TINY)
    for box in range(len(memberships)):
        label = int(labels[box])
        if label >= 0 and memberships[box] > scores[label]:
            boxes[label], scores[label] = box, memberships[box]
    return boxes, scores


@lean_kernel
def core_memberships(shape: Singles, point: Singles, reach: float, memberships: Singles) -> None:
    """1 at a box's core, falling inside the box and faster outside it.

    The tail is a power law, so the order of far boxes is kept and no single axis can veto a box.
    """
    for box in range(len(memberships)):
        memberships[box] = 0
    for axis in range(len(point)):
        x, low, high, core = point[axis], shape[LOW, axis], shape[HIGH, axis], shape[CORE, axis]
        for box in range(len(memberships)):
            above, below, offset = x - high[box], low[box] - x, x - core[box]
            gap = above if above > below else below
            gap = gap if gap > 0 else np.float32(0)
            memberships[box] += offset * offset + np.float32(0.5) * gap * gap
    width = np.float32(reach)
    for box in range(len(memberships)):
        nearness = width / (width + memberships[box])
        memberships[box] = nearness * nearness


@lean_kernel
def weighted_score(labels: Singles, weights: Singles, memberships: Singles, label: int) -> float:
    """The mean membership in one class's boxes, each counting by its global weight."""
    wanted = np.float32(label)
    total = mass = np.float32(0)
    for box in range(len(memberships)):
        weight = weights[box] * np.float32(labels[box] == wanted)
        total += weight * memberships[box]
        mass += weight
    return float(total) / (float(mass) + 1e-30) + _TINY


@lean_kernel
def strongest_box(labels: Singles, weights: Singles, memberships: Singles, label: int) -> int:
    """The box that gives a class most of its score, or -1."""
    best, most = -1, np.float32(-1)
    for box in range(len(memberships)):
        if weights[box] * memberships[box] > most and labels[box] == label:
            best, most = box, weights[box] * memberships[box]
    return best
