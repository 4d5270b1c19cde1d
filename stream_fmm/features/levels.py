"""The statistics of ordinary readings, each in its sensor's own unit.

All kernels of this package take the same description of the work. `specs` has a record for each sensor to
measure: its index as `sensor`, and the `column` and `width` of its features. `places[sensor, row]` holds where
a window's samples begin and stop in `values`, and where the sensor's oldest sample is. What cannot be measured
is left as it was in `features`.
"""

import numpy as np

from stream_fmm.arrays import Floats, Ints, Records, kernel

MEAN, LOW, HIGH, DEVIATION, TREND, FIRST, LAST, ROUGHNESS = range(8)
"""The order of `statistics.OWN`."""
EARLIER_WINDOWS = 7


@kernel
def measure_extremes(places: Ints, values: Floats, extremes: Floats) -> None:
    """Each sensor's lowest and highest value in each window."""
    for sensor in range(len(places)):
        for row in range(places.shape[1]):
            samples = values[places[sensor, row, 0] : places[sensor, row, 1]]
            low = high = samples[0] if len(samples) else np.nan
            # Four at a time, as each comparison with the extreme must wait for the one before.
            for k in range(len(samples) // 4):
                a, b, c, d = samples[4 * k], samples[4 * k + 1], samples[4 * k + 2], samples[4 * k + 3]
                low, high = min(low, min(min(a, b), min(c, d))), max(high, max(max(a, b), max(c, d)))
            for k in range(len(samples) // 4 * 4, len(samples)):
                low, high = min(low, samples[k]), max(high, samples[k])
            extremes[0, row, sensor], extremes[1, row, sensor] = low, high


@kernel
def measure_levels(specs: Records, places: Ints, values: Floats, extremes: Floats, features: Floats) -> None:
    """All but roughness and context. A constant signal comes out exactly flat."""
    for spec in specs:
        for row in range(len(features)):
            samples = values[places[spec.sensor, row, 0] : places[spec.sensor, row, 1]]
            count, half, column = len(samples), len(samples) // 2, spec.column
            if not count:
                continue
            low, high = extremes[0, row, spec.sensor], extremes[1, row, spec.sensor]
            early = late = squares = 0.0
            second_half = samples[half:]
            for k in range(half):
                early += samples[k]
            for k in range(count - half):
                late += second_half[k]
            mean = features[row, column + MEAN] = min(max((early + late) / count, low), high)
            if spec.width == 1:
                continue
            features[row, column + LOW], features[row, column + HIGH] = low, high
            features[row, column + FIRST], features[row, column + LAST] = samples[0], samples[count - 1]
            if count > 1:
                for k in range(count):
                    squares += (samples[k] - mean) * (samples[k] - mean)
                features[row, column + DEVIATION] = np.sqrt(squares / count)
                features[row, column + TREND] = late / (count - half) - early / half if low < high else 0.0


@kernel
def measure_roughness(
    specs: Records, places: Ints, values: Floats, sliding: bool, scratch: Floats, features: Floats
) -> None:
    """The root mean square step between the means of neighbouring runs of 1, 2, 4... samples.

    Runs are counted from a window's first sample, which shows when a step falls in a machine's cycle. If
    `sliding`, they are taken at every offset. `scratch` has room for twice the samples of any window.
    """
    for spec in specs:
        for row in range(len(features)):
            sums, run = values[places[spec.sensor, row, 0] : places[spec.sensor, row, 1]], 1
            for scale in range(spec.width - ROUGHNESS):
                later, longer = sums[run if sliding else 1 :], scratch[scale % 2 * (len(scratch) // 2) :]
                count, squares = len(later), 0.0
                if not count:
                    break
                for k in range(count):  # with no store in it, so that it always sums in one order
                    squares += (later[k] - sums[k]) * (later[k] - sums[k])
                features[row, spec.column + ROUGHNESS + scale] = np.sqrt(squares / count) / run
                if sliding:
                    for k in range(count):
                        longer[k] = sums[k] + later[k]
                else:
                    count = len(sums) // 2
                    for k in range(count):
                        longer[k] = sums[2 * k] + sums[2 * k + 1]
                sums, run = longer[:count], 2 * run


@kernel
def measure_context(
    specs: Records, numbers: Ints, stride: int, earlier: Ints, readings: Floats, features: Floats
) -> None:
    """Wander and sway, which follow a sensor's own features, for the windows with these `numbers`.

    `earlier` has the numbers of the latest windows that do not overlap, being `stride` apart, and `readings` each
    sensor's mean and deviation in them. The newest comes first, after one place for the window being measured.
    """
    for row in range(len(features)):
        earlier[0], depth = numbers[row], 1
        while depth <= EARLIER_WINDOWS and numbers[row] - earlier[depth] <= (1 + EARLIER_WINDOWS) * stride:
            depth += 1
        remembered = EARLIER_WINDOWS if numbers[row] % stride == 0 else 0
        for sensor in range(len(specs)):
            column, width = specs[sensor].column, specs[sensor].width
            mean = readings[sensor, 0, 0] = features[row, column + MEAN]
            readings[sensor, 1, 0] = features[row, column + DEVIATION] if width > 1 else np.nan
            means = offsets = squares = deviations = total = 0.0
            for place in range(depth):
                offset, deviation = readings[sensor, 0, place] - mean, readings[sensor, 1, place]
                if not np.isnan(offset):
                    means, offsets, squares = means + 1, offsets + offset, squares + offset * offset
                if not np.isnan(deviation):
                    deviations, total = deviations + 1, total + deviation
            if means > 1:
                features[row, column + width] = np.sqrt((squares - offsets * offsets / means) / means)
            if means and deviations:
                features[row, column + width + 1] = total / deviations
            for place in range(remembered, 0, -1):
                readings[sensor, 0, place] = readings[sensor, 0, place - 1]
                readings[sensor, 1, place] = readings[sensor, 1, place - 1]
        for place in range(remembered, 0, -1):
            earlier[place] = earlier[place - 1]
