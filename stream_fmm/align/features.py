"""The features of a window, each in its sensor's own unit.

Where windows overlap, whole blocks of samples are summarised once and shared, so a window costs about the
same however long it is; roughness then takes its steps at every offset. Summaries are only ever added
together, never subtracted, so a spike touches only the windows that hold it. Blocks are counted from the
sensor's first sample, so the result does not depend on how the samples were split between calls.
"""

import numpy as np

from stream_fmm.align.compiling import Records, exact_kernel, finite_kernel, greater, lesser
from stream_fmm.align.grid import TICKS_PER_SECOND, exact_edges, seek
from stream_fmm.arrays import Floats, Ints
from stream_fmm.features.statistics import OWN, ROUGHNESS

MEAN, LOW, HIGH, DEVIATION, TREND, FIRST, LAST, FINEST_ROUGHNESS = range(8)
_OWN = len(OWN)

BLOCK = 64
_SCALES = len(ROUGHNESS)
_LOOKBACK = 2**_SCALES - 1  # how far before a sample the widest step that ends on it begins
_MIN_SHARED_SAMPLES = 4 * BLOCK

# A summary: extremes, the sum, the sum of squares about the mean, and the squared steps at each scale.
_LOW, _HIGH, _SUM, _SQUARES, _STEPS = range(5)
SUMMARY = _STEPS + _SCALES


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
) -> tuple[Floats, Floats, Floats, Floats]:
    """Fill a row of `features` for each window number. Returns starts, ends, and each sensor's extremes."""
    seconds, edges = np.empty((2, len(numbers))), np.empty((2, len(numbers)), np.int64)
    for row in range(len(numbers)):
        for side, (tick, parts) in enumerate(exact_edges(grid, numbers[row])):
            edges[side, row], seconds[side, row] = tick, (tick + parts / grid[0].parts) / TICKS_PER_SECOND
    overlapping = grid[0].window >= 2 * grid[0].hop
    extremes, out = np.empty((2, len(numbers), len(tracks))), np.empty(_OWN)
    work, scratch = np.empty((3, SUMMARY)), np.empty((2, 2 * _MIN_SHARED_SAMPLES))
    for sensor in range(len(tracks)):
        spec, track = specs[sensor], tracks[sensor]
        first = stop = track.start
        scales = max(spec.width - FINEST_ROUGHNESS, 0)
        for row in range(len(numbers)):
            first = seek(ticks, first, track.start + track.count, edges[0, row])
            stop = seek(ticks, max(first, stop), track.start + track.count, edges[1, row])
            for column in range(_OWN):
                out[column] = np.nan
            if overlapping and stop - first >= _MIN_SHARED_SAMPLES:
                _measure_by_blocks(tracks, sensor, values, first, stop, scales, blocks, work, scratch, out)
            elif stop - first > 1:
                if stop - first > scratch.shape[1]:
                    scratch = np.empty((2, 2 * (stop - first)))
                _measure_directly(values[first:stop], scales, overlapping, work[0], scratch, out)
            elif stop > first or (stop > track.start and edges[1, row] - ticks[stop - 1] <= spec.hold):
                out[MEAN] = out[LOW] = out[HIGH] = out[FIRST] = out[LAST] = values[stop - 1]
            extremes[0, row, sensor], extremes[1, row, sensor] = out[LOW], out[HIGH]
            for column in range(spec.width):
                features[row, spec.column + column] = out[column]
    return seconds[0], seconds[1], extremes[0], extremes[1]


@finite_kernel
def _measure_directly(
    samples: Floats, scales: int, overlapping: bool, summary: Floats, scratch: Floats, out: Floats
) -> None:
    sliding_scales = scales if overlapping else 0
    _summarise(samples, len(samples), sliding_scales, scratch, summary)
    _finish(samples, sliding_scales, summary, _sum(samples[: len(samples) // 2]), out)
    if not overlapping:
        _disjoint_roughness(samples, scales, scratch, out)


@finite_kernel
def _disjoint_roughness(samples: Floats, scales: int, scratch: Floats, out: Floats) -> None:
    """Roughness on runs counted from the first sample.

    Windows that do not overlap are often locked to a machine's cycle, and fixed runs show when a step falls.
    """
    sums = samples
    for scale in range(scales):
        if len(sums) < 2:
            break
        later, squares = sums[1:], 0.0
        for k in range(len(later)):
            squares += (later[k] - sums[k]) ** 2
        out[FINEST_ROUGHNESS + scale] = np.sqrt(squares / len(later)) / (1 << scale)
        halved = scratch[scale % 2, : len(sums) // 2]
        for k in range(len(halved)):
            halved[k] = sums[2 * k] + sums[2 * k + 1]
        sums = halved


@finite_kernel
def _measure_by_blocks(
    tracks: Records,
    sensor: int,
    values: Floats,
    first: int,
    stop: int,
    scales: int,
    blocks: Floats,
    work: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Combine the summaries of a head, of whole blocks and of a tail. No step reaches out of the window."""
    track = tracks[sensor]
    head, tail, summary = work[0], work[1], work[2]
    origin = track.start - track.released
    inner = first + _LOOKBACK + (origin - first - _LOOKBACK) % BLOCK
    outer = stop - 1 - (stop - 1 - origin) % BLOCK
    for place in range(max(inner, track.summarised), outer, BLOCK):
        _summarise(
            values[place - _LOOKBACK : place + BLOCK], min(BLOCK, outer - place), scales, scratch, summary
        )
        for field in range(SUMMARY):
            blocks[field, place // BLOCK] = summary[field]
    track.summarised = outer
    _summarise(values[first:inner], inner - first, scales, scratch, head)
    _summarise(values[outer - _LOOKBACK : stop], stop - outer, scales, scratch, tail)

    left, right = inner // BLOCK, outer // BLOCK
    summary[_LOW] = min(head[_LOW], tail[_LOW], _extremes_and_sum(blocks[_LOW, left:right])[0])
    summary[_HIGH] = max(head[_HIGH], tail[_HIGH], _extremes_and_sum(blocks[_HIGH, left:right])[1])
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
    _finish(values[first:stop], scales, summary, first_half, out)


@finite_kernel
def _finish(samples: Floats, scales: int, summary: Floats, first_half: float, out: Floats) -> None:
    """Turn the summary of two or more samples into features, leaving alone those that need more."""
    count = len(samples)
    out[FIRST], out[LAST] = samples[0], samples[-1]
    varies = summary[_LOW] < summary[_HIGH]
    out[LOW], out[HIGH] = summary[_LOW], summary[_HIGH]
    out[MEAN] = min(max(summary[_SUM] / count, summary[_LOW]), summary[_HIGH])
    out[DEVIATION] = np.sqrt(summary[_SQUARES] / count) if varies else 0.0
    half = count // 2
    out[TREND] = (summary[_SUM] - first_half) / (count - half) - first_half / half if varies else 0.0
    for scale in range(scales):
        steps = count - (2 << scale) + 1
        if steps > 0:
            out[FINEST_ROUGHNESS + scale] = np.sqrt(summary[_STEPS + scale] / steps) / (1 << scale)


@finite_kernel
def _summarise(samples: Floats, count: int, scales: int, scratch: Floats, summary: Floats) -> None:
    """Summarise the last `count` samples, with the steps that end on one of them."""
    lookback = len(samples) - count
    own = samples[lookback:]
    summary[_LOW], summary[_HIGH], summary[_SUM] = _extremes_and_sum(own)
    summary[_SQUARES] = _squares(own, summary[_SUM] / count)
    sums = samples  # of `width` neighbours
    for scale in range(scales):
        width = 1 << scale
        later, wider = sums[width:], scratch[scale % 2]
        skipped = max(lookback - 2 * width + 1, 0)
        _widen(sums, later[:skipped], wider)
        summary[_STEPS + scale] = _widen(sums[skipped:], later[skipped:], wider[skipped:])
        sums = wider[: len(later)]


@finite_kernel
def _widen(earlier: Floats, later: Floats, sums: Floats) -> float:
    """Store the sum of each pair, and return the sum of their squared differences."""
    total = 0.0
    for k in range(len(later)):
        left, right = earlier[k], later[k]
        sums[k] = left + right
        total += (right - left) ** 2
    return total


@finite_kernel
def _extremes_and_sum(samples: Floats) -> tuple[float, float, float]:
    low, high, total = samples[0], samples[0], 0.0
    for k in range(len(samples)):
        low, high, total = lesser(samples[k], low), greater(samples[k], high), total + samples[k]
    return low, high, total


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
