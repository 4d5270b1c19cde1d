"""The quick way into the buffer, for a batch with nothing unusual in it."""

import numpy as np

from stream_fmm.align.buffer import make_room, watermark
from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.align.grid import MAX_SECONDS, TICKS_PER_SECOND
from stream_fmm.arrays import Floats, Ints

MAX_MAGNITUDE = 1e30
"""Values this large are error codes, such as the largest 32-bit float, and not measurements."""

APPENDED, WINDOW_DUE, NO_ROOM, IRREGULAR = range(4)
"""What `append` can answer. After the last two, nothing was added."""


@exact_kernel
def append(
    specs: Records,
    tracks: Records,
    sensor: int,
    ticks: Ints,
    values: Floats,
    times: Floats,
    origin: float,
    readings: Floats,
    bounds: tuple[int, int, float],
) -> int:
    """Add a batch that needs no judgement: sound values, at rising times that end in no doubt.

    Empty `times` stand for `origin + k * period`. `bounds` are the tick before which windows are closed, the
    tick at which the next one ends, and the latest believable time in seconds.
    """
    closed, due, horizon = bounds
    spec, track, size = specs[sensor], tracks[sensor], len(readings)
    if not make_room(tracks, sensor, ticks, values, size):
        return NO_ROOM
    stop = track.start + track.count
    new_ticks, new_values = ticks[stop : stop + size], values[stop : stop + size]
    if not _copy_sound(readings, new_values) or not _convert(times, origin, spec.period, horizon, new_ticks):
        return IRREGULAR
    if track.count and ticks[stop - 1] != track.trusted:
        return IRREGULAR
    if new_ticks[0] < closed or not _plain(specs, sensor, ticks[stop - min(track.count, 1) : stop + size]):
        return IRREGULAR
    track.count += size
    track.trusted = new_ticks[size - 1]
    track.waived = 0
    track.receipt = receipt_for(sensor, new_ticks[0], track.trusted, size)
    return WINDOW_DUE if track.trusted >= due and watermark(tracks) >= due else APPENDED


@exact_kernel
def _copy_sound(readings: Floats, values: Floats) -> bool:
    faults = 0
    for k in range(len(readings)):
        values[k] = readings[k]
        faults += not abs(readings[k]) < MAX_MAGNITUDE
    return not faults


@exact_kernel
def _convert(times: Floats, origin: float, period: float, horizon: float, ticks: Ints) -> bool:
    for k in range(len(ticks)):
        time = times[k] if len(times) else origin + k * period
        if not -MAX_SECONDS < time < horizon:
            return False
        ticks[k] = int(np.rint(time * TICKS_PER_SECOND))
    return True


@exact_kernel
def _plain(specs: Records, sensor: int, ticks: Ints) -> bool:
    """Whether the ticks rise, and are back at the sensor's own pace after any pause."""
    if len(ticks) < 2:
        return False
    spec, later = specs[sensor], ticks[1:]
    reach, backward, pauses = spec.reach, 0, 0
    for k in range(len(later)):
        backward += later[k] <= ticks[k]
        pauses += later[k] - ticks[k] > reach
    resumed = ticks[1] - ticks[0] <= spec.far and ticks[-1] - ticks[-2] <= spec.hold
    return not backward and (not pauses or resumed)


@exact_kernel
def receipt_for(sensor: int, first: int, last: int, size: int) -> int:
    """A number by which a batch is known if it comes again; 0 for a single sample."""
    multiplier = 6364136223846793005
    return (((first * multiplier + last) * multiplier + size) * multiplier + sensor) if size > 1 else 0
