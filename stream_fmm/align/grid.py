"""The time axis: integer ticks, where each window lies on it, and which windows hold a sample.

Window number k ends at k * hop. Hop and window are kept as fractions of ticks, so a hop of 1/3 s never
drifts. Sample times round to the nearest tick and boundaries round down, so a sample that is on a boundary
but for floating-point error always opens the later window.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from stream_fmm.arrays import Flags, Floats, Ints, Records, exact_kernel

TICKS_PER_SECOND = 1_000_000
HALF_TICK = 0.5 / TICKS_PER_SECOND
"""Times closer than this many seconds are the same: an epoch time in a float is no more exact."""
NEVER = -(2**61)
FOREVER = 2**61

_FINEST_PART = 10_000
_USUAL_WINDOWS = 16


def to_ticks(seconds: float) -> int:
    return round(seconds * TICKS_PER_SECOND)


def to_seconds(tick: int) -> float | None:
    return None if tick == NEVER else tick / TICKS_PER_SECOND


class Found(NamedTuple):
    """The first `count` columns are windows. `edges` has their starts, ends and numbers as rows."""

    count: int  # type: ignore[assignment]
    edges: Ints
    seconds: Floats

    def only(self, kept: Flags) -> Found:
        columns = np.flatnonzero(kept)
        return Found(len(columns), self.edges.take(columns, 1), self.seconds.take(columns, 1))


class Grid:
    """A window exists if it holds a sample, or starts within `standing` ticks after one."""

    def __init__(self, window: float, hop: float, standing: int) -> None:
        lengths = [
            (Fraction(own) * TICKS_PER_SECOND).limit_denominator(_FINEST_PART) for own in (hop, window)
        ]
        self._parts = parts = math.lcm(*(length.denominator for length in lengths))
        self._hop, self._window = (int(length * parts) for length in lengths)
        self._lengths = np.array([*divmod(self._hop, parts), *divmod(self._window, parts), parts, standing])

    def start(self, number: int) -> int:
        return (number * self._hop - self._window) // self._parts

    def end(self, number: int) -> int:
        return number * self._hop // self._parts

    def first_ending_after(self, tick: int) -> int:
        return -(-(tick + 1) * self._parts // self._hop)

    def find(self, tracks: Records, ticks: Ints, first: int, stop: int, limit: int) -> Found:
        """At most `limit` of the windows that exist, with numbers from `first` up to `stop`."""
        room = _USUAL_WINDOWS
        while True:
            edges, seconds = np.empty((3, room), np.int64), np.empty((2, room))
            count = _find(self._lengths, tracks, ticks, first, stop, limit, edges, seconds)
            if count <= room:
                return Found(count, edges, seconds)
            room = count


@exact_kernel
def _find(
    lengths: Ints,
    tracks: Records,
    ticks: Ints,
    number: int,
    stop: int,
    limit: int,
    edges: Ints,
    seconds: Floats,
) -> int:
    """Count the windows, and list as many as there is room for."""
    hop, hop_parts, window, window_parts, parts = lengths[0], lengths[1], lengths[2], lengths[3], lengths[4]
    count, sample = 0, 2 * NEVER
    while number < stop and count < limit:
        end, end_parts, start_parts = number * hop, 0, 0
        start = end - window
        if parts > 1:
            extra = number % parts * hop_parts
            end, end_parts = end + number // parts * hop_parts + extra // parts, extra % parts
            start_parts = (end_parts - window_parts) % parts
            start = end - window - (end_parts < window_parts)
        if sample < start - lengths[5]:
            sample = FOREVER  # becomes any sample that makes this window exist, or else the earliest after it
            for track in tracks:
                place = seek(ticks, track.start, track.start + track.count, start - lengths[5])
                if place < track.start + track.count:
                    sample = min(sample, ticks[place])
                if sample < end:
                    break
        if sample < end:
            if count < edges.shape[1]:
                edges[0, count], edges[1, count], edges[2, count] = start, end, number
                seconds[0, count] = (start + start_parts / parts) / TICKS_PER_SECOND
                seconds[1, count] = (end + end_parts / parts) / TICKS_PER_SECOND
            count, number = count + 1, number + 1
        else:
            number = max(number + 1, int(sample / (hop + hop_parts / parts)) - 1)
    return count


@exact_kernel
def locate(specs: Records, tracks: Records, ticks: Ints, edges: Ints, places: Ints) -> int:
    """Fill in `places` as `features.levels` describes. Returns the most samples that a window has of a sensor.

    A sensor with no sample in a window is given its last one before, for as long as that holds.
    """
    most = 0
    for sensor in range(len(tracks)):
        first = stop = oldest = tracks[sensor].start
        limit, held = oldest + tracks[sensor].count, specs[sensor].held
        for row in range(places.shape[1]):
            first = seek(ticks, first, limit, edges[0, row] + held)
            stop = seek(ticks, max(first, stop), limit, edges[1, row])
            stands = first > oldest and (
                held or (first == stop and edges[1, row] - ticks[stop - 1] <= specs[sensor].hold)
            )
            places[sensor, row, 0] = first - 1 if stands else first
            places[sensor, row, 1], places[sensor, row, 2] = stop, oldest
            most = max(most, stop - first + 1)
    return most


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
