"""The features of a window, each in its sensor's own unit.

Every feature comes from a summary of the window's samples. Where windows overlap, whole blocks of samples are
summarised once and shared, so a window costs about the same however long it is. Summaries are only ever added
together, never subtracted, so a spike touches only the windows that hold it. Blocks are counted from the
sensor's first sample, so the result does not depend on how the samples were split between calls.
"""

import numpy as np

from stream_fmm.align.compiling import Records, exact_kernel, finite_kernel
from stream_fmm.align.grid import boundary, seek
from stream_fmm.arrays import Floats, Ints

STATISTICS = ("low", "high", "mean", "deviation", "trend", "roughness")
OCTAVES = ("roughness2", "roughness4", "roughness8", "roughness16")
LOW, HIGH, MEAN, DEVIATION, TREND, ROUGHNESS = range(6)

BLOCK = 64
_SCALES = 1 + len(OCTAVES)
_LOOKBACK = 2**_SCALES - 1  # how far before a sample the widest step that ends on it begins
_MIN_SHARED_SAMPLES = 4 * BLOCK

# A summary: extremes, the sum, the sum of squares about the mean, and the summed steps at each scale.
_LOW, _HIGH, _SUM, _SQUARES, _STEPS = range(5)
SUMMARY = _STEPS + _SCALES


def statistics_for(samples_per_window: float) -> tuple[str, ...]:
    """The statistics of a sensor that is declared to give so many samples a window."""
    samples = samples_per_window * (1 + 1e-9)
    return STATISTICS + tuple(name for k, name in enumerate(OCTAVES) if samples >= max(16, 4 << k))


@exact_kernel
def measure(
    grid: Records,
    specs: Records,
    tracks: Records,
    ticks: Ints,
    values: Floats,
    blocks: Floats,
    numbers: Ints,
    features: Floats,
) -> Floats:
    """Fill a row of `features` for each window number. Returns the windows' starts and ends, in two rows."""
    seconds, edges = np.empty((2, len(numbers))), np.empty((2, len(numbers)), np.int64)
    for row in range(len(numbers)):
        for back in range(2):
            edges[1 - back, row], seconds[1 - back, row] = boundary(grid, numbers[row], back)
    overlapping = grid[0].window >= 2 * grid[0].hop
    work, scratch = np.empty((3, SUMMARY)), np.empty((2, 2 * _MIN_SHARED_SAMPLES))
    for sensor in range(len(tracks)):
        spec, track = specs[sensor], tracks[sensor]
        first = stop = track.start
        for row in range(len(numbers)):
            first = seek(ticks, first, track.start + track.count, edges[0, row])
            stop = seek(ticks, max(first, stop), track.start + track.count, edges[1, row])
            out = features[row, spec.column : spec.column + spec.width]
            for column in range(len(out)):
                out[column] = np.nan
            if overlapping and stop - first >= _MIN_SHARED_SAMPLES:
                _measure_by_blocks(tracks, sensor, values, first, stop, blocks, work, scratch, out)
            elif stop > first:
                if stop - first > scratch.shape[1]:
                    scratch = np.empty((2, 2 * (stop - first)))
                _measure_directly(values[first:stop], work[0], scratch, out)
            elif first > track.start and edges[1, row] - ticks[first - 1] <= spec.hold:
                _measure_directly(values[first - 1 : first], work[0], scratch, out)
    return seconds


@finite_kernel
def _measure_directly(samples: Floats, summary: Floats, scratch: Floats, out: Floats) -> None:
    _summarise(samples, np.int64(0), len(out) - ROUGHNESS, scratch, summary)
    _finish(summary, len(samples), _sum(samples[: len(samples) // 2]), out)


@finite_kernel
def _measure_by_blocks(
    tracks: Records,
    sensor: int,
    values: Floats,
    first: int,
    stop: int,
    blocks: Floats,
    work: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Combine the summaries of a head, of whole blocks and of a tail. No step reaches out of the window."""
    track, scales = tracks[sensor], len(out) - ROUGHNESS
    head, tail, summary = work[0], work[1], work[2]
    origin = track.start - track.released
    inner = first + _LOOKBACK + (origin - first - _LOOKBACK) % BLOCK
    outer = stop - 1 - (stop - 1 - origin) % BLOCK
    for place in range(max(inner, track.summarised), outer, BLOCK):
        _summarise(values[place - _LOOKBACK : place + BLOCK], np.int64(_LOOKBACK), scales, scratch, summary)
        for field in range(SUMMARY):
            blocks[field, place // BLOCK] = summary[field]
    track.summarised = outer
    _summarise(values[first:inner], np.int64(0), scales, scratch, head)
    _summarise(values[outer - _LOOKBACK : stop], np.int64(_LOOKBACK), scales, scratch, tail)

    left, right = inner // BLOCK, outer // BLOCK
    summary[_LOW] = min(head[_LOW], tail[_LOW], _extremes(blocks[_LOW, left:right])[0])
    summary[_HIGH] = max(head[_HIGH], tail[_HIGH], _extremes(blocks[_HIGH, left:right])[1])
    for field in range(_SUM, _STEPS + scales):
        summary[field] = head[field] + tail[field] + _sum(blocks[field, left:right])
    mean = summary[_SUM] / (stop - first)
    summary[_SQUARES] += (
        _squares(blocks[_SUM, left:right], BLOCK * mean) / BLOCK
        + (head[_SUM] - (inner - first) * mean) ** 2 / (inner - first)
        + (tail[_SUM] - (stop - outer) * mean) ** 2 / (stop - outer)
    )
    middle = first + (stop - first) // 2
    edge = middle - (middle - origin) % BLOCK
    first_half = head[_SUM] + _sum(blocks[_SUM, left : edge // BLOCK]) + _sum(values[edge:middle])
    _finish(summary, stop - first, first_half, out)


@finite_kernel
def _finish(summary: Floats, count: int, first_half: float, out: Floats) -> None:
    """Turn a summary into features, leaving alone those that need more samples."""
    varies = summary[_LOW] < summary[_HIGH]
    out[LOW], out[HIGH] = summary[_LOW], summary[_HIGH]
    out[MEAN] = min(max(summary[_SUM] / count, summary[_LOW]), summary[_HIGH])
    out[DEVIATION] = np.sqrt(summary[_SQUARES] / count) if varies else 0.0
    half = count // 2
    out[TREND] = (summary[_SUM] - first_half) / (count - half) - first_half / half if varies else 0.0
    out[ROUGHNESS] = 0.0
    for scale in range(len(out) - ROUGHNESS):
        steps = count - (2 << scale) + 1
        if steps > 0:
            out[ROUGHNESS + scale] = summary[_STEPS + scale] / (steps << scale)


@finite_kernel
def _summarise(samples: Floats, lookback: int, scales: int, scratch: Floats, summary: Floats) -> None:
    """Summarise `samples[lookback:]`, with the steps that end on one of them."""
    own = samples[lookback:]
    summary[_LOW], summary[_HIGH] = _extremes(own)
    summary[_SUM] = _sum(own)
    summary[_SQUARES] = _squares(own, summary[_SUM] / len(own))
    sums = samples  # of `width` neighbours
    for scale in range(scales):
        width = 1 << scale
        later = sums[width:]
        skipped = max(lookback - 2 * width + 1, 0)
        summary[_STEPS + scale] = _distance(later[skipped:], sums[skipped:])
        if scale + 1 < scales:
            wider = scratch[scale % 2, : len(later)]
            for k in range(len(later)):
                wider[k] = sums[k] + later[k]
            sums = wider


@finite_kernel
def _extremes(samples: Floats) -> tuple[float, float]:
    low = high = samples[0]
    for k in range(len(samples)):
        low = samples[k] if samples[k] < low else low
        high = samples[k] if samples[k] > high else high
    return low, high


@finite_kernel
def _sum(samples: Floats) -> float:
    total = 0.0
    for k in range(len(samples)):
        total += samples[k]
    return total


@finite_kernel
def _squares(samples: Floats, centre: float) -> float:
    total = 0.0
    for k in range(len(samples)):
        total += (samples[k] - centre) ** 2
    return total


@finite_kernel
def _distance(samples: Floats, others: Floats) -> float:
    total = 0.0
    for k in range(len(samples)):
        total += abs(samples[k] - others[k])
    return total
