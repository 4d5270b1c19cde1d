"""Which windows can close, and which samples are then no longer needed."""

import numpy as np

from stream_fmm.align.buffer import watermark
from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.align.grid import FOREVER, NEVER, first_ending_after, seek, window_edges
from stream_fmm.align.history import remember
from stream_fmm.arrays import Floats, Ints

KEPT_SAMPLES = 12
"""Every sensor keeps this many closed samples, for holding its value and for measuring its rate."""


@exact_kernel
def closable(
    grid: Records, tracks: Records, ticks: Ints, closed: int, complete: int, limit: int
) -> tuple[Ints, int, int, bool]:
    """List, up to `limit`, the windows that hold a sample and that nothing holds back.

    Returns their numbers, the tick before which all is then closed, the next window end after that tick, and
    whether the limit left any out.
    """
    numbers, found = np.empty(8, np.int64), 0
    until = max(watermark(tracks), complete, closed)
    if until == NEVER:
        return numbers[:0], NEVER, NEVER, False
    stop = first_ending_after(grid, until)
    places = np.empty(len(tracks), np.int64)
    earliest = FOREVER
    for sensor in range(len(tracks)):
        places[sensor] = tracks[sensor].start
        if tracks[sensor].count:
            earliest = min(earliest, ticks[places[sensor]])
    number = stop if earliest == FOREVER else first_ending_after(grid, max(earliest, closed))
    backlog = False
    while number < stop:
        start, end = window_edges(grid, number)
        tick = _next_sample(tracks, ticks, places, start, end)
        if tick >= end:
            number = stop if tick == FOREVER else first_ending_after(grid, tick)
        elif found == limit:
            stop, backlog = number, True
        else:
            if found == len(numbers):
                numbers = _doubled(numbers)
            numbers[found] = number
            found += 1
            number += 1
    return numbers[:found], window_edges(grid, stop - 1)[1], window_edges(grid, stop)[1], backlog


@exact_kernel
def release(grid: Records, tracks: Records, ticks: Ints, values: Floats, runs: Ints, closed: int) -> int:
    """Move the samples that no open window needs into the history. Returns how many are still held."""
    needed = min(closed, window_edges(grid, first_ending_after(grid, closed))[0])
    held = 0
    for sensor in range(len(tracks)):
        track = tracks[sensor]
        start = track.start
        kept = seek(ticks, start, start + track.count, needed) - KEPT_SAMPLES
        if kept > start:
            remember(runs[sensor], ticks[start:kept])
            place = kept
            while place > start and values[place - 1] == values[kept]:
                place -= 1
            if place > start or track.changed == NEVER:
                track.changed = ticks[place]
            track.start = kept
            track.count -= kept - start
            track.released += kept - start
        held += track.count
    return held


@exact_kernel
def _next_sample(tracks: Records, ticks: Ints, places: Ints, start: int, end: int) -> int:
    """Any tick in [start, end), or else the earliest one after it."""
    earliest = FOREVER
    for sensor in range(len(tracks)):
        stop = tracks[sensor].start + tracks[sensor].count
        places[sensor] = seek(ticks, places[sensor], stop, start)
        if places[sensor] < stop:
            earliest = min(earliest, ticks[places[sensor]])
            if earliest < end:
                break
    return earliest


@exact_kernel
def _doubled(numbers: Ints) -> Ints:
    larger = np.empty(2 * len(numbers), np.int64)
    for k in range(len(numbers)):
        larger[k] = numbers[k]
    return larger
