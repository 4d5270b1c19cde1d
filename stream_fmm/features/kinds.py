"""The statistics of held values, states, angles and counters. `levels` explains the arguments.

A held sensor's samples begin with the one that stood at the window's start. `edges` has each window's first tick,
and in its next row the first tick after it.
"""

import numpy as np

from stream_fmm.arrays import Floats, Ints, Records, exact_kernel
from stream_fmm.features.levels import DEVIATION, FIRST, HIGH, LAST, LOW, MEAN, TREND


@exact_kernel
def measure_held(
    specs: Records, places: Ints, ticks: Ints, values: Floats, edges: Ints, extremes: Floats, features: Floats
) -> None:
    """Each value weighs as much as the time for which it stood."""
    for spec in specs:
        for row in range(len(features)):
            first, stop, column = places[spec.sensor, row, 0], places[spec.sensor, row, 1], spec.column
            if first == stop:
                continue
            start, last = max(edges[0, row], ticks[first]), values[stop - 1]
            length = edges[1, row] - start
            total = squares = late = 0.0
            for k in range(first, stop - 1):  # as offsets from the last value, which itself adds nothing
                since, until, offset = max(ticks[k] - start, 0), ticks[k + 1] - start, values[k] - last
                total += offset * (until - since)
                squares += offset * offset * (until - since)
                late += offset * max(until - max(float(since), length / 2), 0.0)
            mean = total / length
            features[row, column + MEAN] = last + mean
            features[row, column + LOW] = extremes[0, row, spec.sensor]
            features[row, column + HIGH] = extremes[1, row, spec.sensor]
            features[row, column + DEVIATION] = np.sqrt(max(squares / length - mean * mean, 0.0))
            features[row, column + TREND] = 2 * (2 * late - total) / length
            features[row, column + FIRST], features[row, column + LAST] = values[first], last


@exact_kernel
def measure_states(
    specs: Records, places: Ints, ticks: Ints, values: Floats, edges: Ints, codes: Floats, features: Floats
) -> None:
    """The number of changes, and then each state's share of the time. `codes` has the states' values by column."""
    for spec in specs:
        for row in range(len(features)):
            first, stop = places[spec.sensor, row, 0], places[spec.sensor, row, 1]
            if first == stop:
                continue
            start, end, changes = max(edges[0, row], ticks[first]), edges[1, row], 0
            for k in range(max(first, places[spec.sensor, row, 2] + 1), stop):
                changes += ticks[k] >= start and values[k] != values[k - 1]
            features[row, spec.column] = changes
            for column in range(spec.column + 1, spec.column + spec.width):
                stood = 0
                for k in range(first, stop):
                    if values[k] == codes[column]:
                        stood += (ticks[k + 1] if k + 1 < stop else end) - max(ticks[k], start)
                features[row, column] = stood / (end - start)


@exact_kernel
def measure_angles(specs: Records, places: Ints, values: Floats, features: Floats) -> None:
    """The mean sine and cosine, and the angular deviation. A spec's `scale` is the radians in its unit."""
    for spec in specs:
        for row in range(len(features)):
            first, stop = places[spec.sensor, row, 0], places[spec.sensor, row, 1]
            if first == stop:
                continue
            across = along = 0.0
            for k in range(
                first, stop
            ):  # from the first sample's direction, so that a constant has no spread
                turn = (values[k] - values[first]) * spec.scale
                across, along = across + np.sin(turn), along + np.cos(turn)
            length = np.sqrt(across * across + along * along) / (stop - first)
            direction = values[first] * spec.scale + np.arctan2(across, along)
            features[row, spec.column] = length * np.sin(direction)
            features[row, spec.column + 1] = length * np.cos(direction)
            features[row, spec.column + 2] = np.sqrt(max(2 - 2 * length, 0.0)) / spec.scale


@exact_kernel
def measure_counters(specs: Records, places: Ints, ticks: Ints, values: Floats, features: Floats) -> None:
    """The rise a second over the steps that end in the window. A spec's `scale` is the ticks in a second.

    A step down is a reset, and says nothing; nor does the step back up after one stray reading. A window with no
    other step takes the last good one before it, from at most three.
    """
    for spec in specs:
        for row in range(len(features)):
            first, stop, oldest = (
                places[spec.sensor, row, 0],
                places[spec.sensor, row, 1],
                places[spec.sensor, row, 2],
            )
            rise, elapsed = 0.0, 0
            for k in range(stop - 1, max(oldest, first - 4), -1):
                if first == stop or (k < first and elapsed):
                    break
                rebound = k - 2 >= oldest and values[k - 1] < values[k - 2] <= values[k]
                if values[k] >= values[k - 1] and not rebound:
                    rise, elapsed = rise + (values[k] - values[k - 1]), elapsed + ticks[k] - ticks[k - 1]
            if elapsed:
                features[row, spec.column] = rise / elapsed * spec.scale
