"""The time axis: integer ticks, and where each window starts and ends on it.

Window number k ends at k * hop. Hop and window are kept as fractions of ticks, so a hop of 1/3 s never
drifts. Sample times round to the nearest tick and boundaries round down, so a sample that is on a boundary
but for floating-point error always opens the later window.
"""

import math
from fractions import Fraction

import numpy as np

from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.arrays import Ints

TICKS_PER_SECOND = 1_000_000
HALF_TICK = 0.5 / TICKS_PER_SECOND
"""Times closer than this many seconds are the same: an epoch time in a float is no more exact."""
MAX_SECONDS = 1e11
"""Times lie within this of zero. Epoch seconds do until the year 5138; epoch milliseconds do not."""
NEVER = -(2**61)
FOREVER = 2**61

_GRID = np.dtype([(name, np.int64) for name in ("hop", "hop_parts", "window", "window_parts", "parts")])
_FINEST_PART = 10_000


def to_ticks(seconds: float) -> int:
    return round(seconds * TICKS_PER_SECOND)


def to_seconds(tick: int) -> float | None:
    return None if tick == NEVER else tick / TICKS_PER_SECOND


def make_grid(window: float, hop: float) -> Records:
    """One record: hop and window in whole ticks and further parts, with `parts` parts to a tick."""
    lengths = [
        (Fraction(length) * TICKS_PER_SECOND).limit_denominator(_FINEST_PART) for length in (hop, window)
    ]
    parts = math.lcm(*(length.denominator for length in lengths))
    hop_ticks, window_ticks = (divmod(int(length * parts), parts) for length in lengths)
    return np.array([(*hop_ticks, *window_ticks, parts)], _GRID)


@exact_kernel
def exact_edges(grid: Records, number: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """A window's start and end, each as a tick and the parts left over."""
    axis = grid[0]
    end = number * axis.hop
    if axis.parts == 1:
        return (end - axis.window, 0), (end, 0)
    rounds, rest = divmod(number, axis.parts)
    carried, end_parts = divmod(rest * axis.hop_parts, axis.parts)
    end += rounds * axis.hop_parts + carried
    borrowed, start_parts = divmod(end_parts - axis.window_parts, axis.parts)
    return (end - axis.window + borrowed, start_parts), (end, end_parts)


@exact_kernel
def window_edges(grid: Records, number: int) -> tuple[int, int]:
    """The first tick of a window, and the first after it."""
    start, end = exact_edges(grid, number)
    return start[0], end[0]


@exact_kernel
def first_ending_after(grid: Records, tick: int) -> int:
    """The number of the earliest window whose end is later than `tick`."""
    number = int(tick / (grid[0].hop + grid[0].hop_parts / grid[0].parts))
    while window_edges(grid, number)[1] > tick:
        number -= 1
    while window_edges(grid, number)[1] <= tick:
        number += 1
    return number


@exact_kernel
def seek(ticks: Ints, position: int, stop: int, tick: int) -> int:
    """The first place in `ticks[position:stop]` that is not before `tick`. Near places are found soonest."""
    stride = 1
    while position + stride <= stop and ticks[position + stride - 1] < tick:
        position += stride
        stride *= 2
    while stride > 1:
        stride //= 2
        if position + stride <= stop and ticks[position + stride - 1] < tick:
            position += stride
    return position
