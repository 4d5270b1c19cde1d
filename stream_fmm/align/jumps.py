"""Telling a real pause from a wrong timestamp.

A sample that jumps ahead is held in doubt: it stays in the buffer but closes no window. It is trusted once
other samples or the sender confirm its time, and is dropped if its sensor carries on from before it.
"""

import numpy as np

from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND
from stream_fmm.arrays import Flags, Ints, Records

_RHYTHM_SPREAD = 4
_MAX_GLITCH = 8
_ISOLATED_FARS = 100
_FINER_UNITS = (1_000, 1_000_000)


def newest_supported(ticks: Ints, reach: int) -> int:
    """The latest of these sorted ticks that is near the one before, ends three similar steps, or is followed
    by more ticks than a glitch would give.
    """
    steps = np.diff(ticks)
    supported = steps <= reach
    if len(steps) >= 3 and not supported[-1]:
        recent = np.stack([steps[2:], steps[1:-1], steps[:-2]])
        supported[2:] |= recent.max(axis=0) <= _RHYTHM_SPREAD * recent.min(axis=0)
    supported[:-_MAX_GLITCH] = True
    return int(ticks[1:][supported][-1]) if supported.any() else NEVER


def glitches(arrivals: Ints, far: int) -> Flags:
    """The few ticks that leap far out of a batch which is otherwise in order and carries on below them."""
    if arrivals.max() - arrivals.min() <= far:
        return np.zeros(len(arrivals), np.bool_)
    leaps = arrivals - np.minimum.accumulate(arrivals[::-1])[::-1] > far
    rest, count = arrivals[~leaps], np.count_nonzero(leaps)
    if count and count < len(rest) and count <= max(_MAX_GLITCH, len(rest) // 10) and in_order(rest):
        return np.asarray(leaps & (arrivals > rest[len(rest) // 2] + far))
    return np.zeros(len(arrivals), np.bool_)


def in_finer_unit(ticks: Ints, trusted: int, spec: Records) -> Flags:
    """Sorted ticks that would carry on from `trusted`, at the declared rate, if read in a finer unit."""
    period = spec["period"] * TICKS_PER_SECOND
    earlier, ahead = ticks[ticks <= trusted], ticks[ticks > trusted + spec["far"]]
    if len(ahead) > 1 and len(earlier) > 1 and np.median(np.diff(earlier)) < 10 * period:
        step = np.median(np.diff(ahead))
        for scale in _FINER_UNITS:
            if 0.5 < step / scale / period < 2 and abs(ahead[0] // scale - trusted) <= spec["far"]:
                return np.asarray(ticks >= ahead[0])
    return np.zeros(len(ticks), np.bool_)


def isolated(ticks: Ints, spec: Records) -> int:
    """How many of a sensor's very first ticks stand alone, ages before it starts to report in earnest."""
    steps = np.diff(ticks[: _MAX_GLITCH + 2])
    alone = int(np.argmax(steps <= spec["far"])) if len(steps) else 0
    return alone if alone and steps[alone - 1] // _ISOLATED_FARS > spec["far"] else 0


def in_order(ticks: Ints) -> bool:
    return bool((ticks[1:] > ticks[:-1]).all())
