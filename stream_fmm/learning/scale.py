"""A robust scale for each feature, so that no unit, spike or violent fault owns the geometry.

A value becomes asinh((x - median) / spread). Magnitudes, such as a deviation, are first put on a log scale.
"""

import numpy as np

from stream_fmm.arrays import Flags, Floats, Singles, kernel
from stream_fmm.learning.columns import ABSURD

LOG_GAIN, CENTRE, GAIN = range(3)
"""The rows of a scale. A feature whose LOG_GAIN is 0 stays linear."""
ROUNDING = 1e-13
"""Values that differ by less than this share of their size differ only by rounding."""

_SAMPLE_ROWS = 400
_FARTHEST = 1e4
_LOG_FLOOR = 0.1
_NORMAL_QUARTILE_RANGE = 1.349
_QUARTILES = np.linspace(0, 1, 5)


def quantiles(values: Floats, shares: Floats) -> Floats:
    """A row for each share, of the known values in each column. NaN where there are none."""
    ordered = np.where(np.abs(values) < ABSURD, values, np.nan)
    ordered.sort(axis=0)
    last = np.maximum((ordered == ordered).sum(axis=0) - 1, 0)
    places, columns = shares[:, None] * last, np.arange(values.shape[1])
    below = places.astype(np.int64)
    low, high = ordered[below, columns], ordered[np.minimum(below + 1, last), columns]
    result: Floats = low + (places - below) * (high - low)
    return result


def fit_scale(values: Floats, magnitudes: Flags) -> Floats:
    sample = values[:: len(values) // _SAMPLE_ROWS + 1]
    marks, scale = quantiles(sample, _QUARTILES), np.zeros((3, len(magnitudes)))
    if (logged := magnitudes & (marks[0] >= 0) & (marks[-1] > 0)).any():
        positive = np.where(sample[:, logged] > 0, sample[:, logged], np.nan)
        usual = np.maximum(quantiles(positive, _QUARTILES)[2], 1 / ABSURD)
        scale[LOG_GAIN, logged] = 1 / (_LOG_FLOOR * usual)
        marks[:, logged] = np.log1p(marks[:, logged] * scale[LOG_GAIN, logged])
    least, low, centre, high, most = marks
    # A feature that is mostly constant is scaled by its range. In one that always was, any change is far.
    rounding = np.abs(centre) * ROUNDING + 1 / ABSURD
    spread = np.where(high - low > rounding, (high - low) / _NORMAL_QUARTILE_RANGE, (most - least) / 4)
    scale[CENTRE], scale[GAIN] = centre, 1 / np.where(spread > rounding, spread, 1000 * rounding)
    scale[:, np.isnan(centre)] = 0
    return scale


@kernel
def scale_rows(scale: Floats, limits: Singles, values: Floats, scaled: Singles) -> int:
    """Fill `scaled`, within the first two rows of `limits`. Missing values become NaN, and are counted."""
    missing = 0
    for i in range(scaled.shape[0]):
        for j in range(scaled.shape[1]):
            x = values[i, j]
            if not abs(x) < ABSURD:
                scaled[i, j] = np.nan
                missing += 1
                continue
            if scale[LOG_GAIN, j] > 0:
                x = np.log(1 + max(x, 0.0) * scale[LOG_GAIN, j])
            offset = (x - scale[CENTRE, j]) * scale[GAIN, j]
            size = np.float32(min(abs(offset), _FARTHEST))
            squashed = np.copysign(np.log(size + np.sqrt(size * size + np.float32(1))), np.float32(offset))
            scaled[i, j] = min(max(squashed, limits[0, j]), limits[1, j])
    return missing
