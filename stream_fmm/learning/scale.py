"""A robust scale for each feature, so that no unit, spike or violent fault owns the geometry.

A value becomes asinh((x - median) / spread). Magnitudes, such as a deviation, are first put on a log scale.
"""

import numpy as np

from stream_fmm.arrays import Flags, Floats, Singles, kernel, lean_kernel
from stream_fmm.learning.columns import ABSURD

LOG_GAIN, CENTRE, GAIN = range(3)
"""The rows of a scale. A feature whose LOG_GAIN is 0 stays linear."""

_SAMPLE_ROWS = 400
_FARTHEST = np.float32(1e4)
_LOG_FLOOR = 0.1
_ROUNDING = 1e-9
_NORMAL_QUARTILE_RANGE = 1.349


def fit_scale(values: Floats, magnitudes: Flags) -> Floats:
    sample = values[:: len(values) // _SAMPLE_ROWS + 1].T.copy()
    sample[~(np.abs(sample) < ABSURD)] = np.nan
    sample.sort()
    scale = np.zeros((3, len(magnitudes)))
    _fit_sorted(sample, magnitudes, scale)
    return scale


@kernel
def _fit_sorted(sample: Floats, magnitudes: Flags, scale: Floats) -> None:
    for feature in range(len(sample)):
        known = sample[feature, : np.searchsorted(sample[feature], np.inf)]
        if len(known) == 0:
            continue
        low, centre, high = _quantile(known, 0.25), _quantile(known, 0.5), _quantile(known, 0.75)
        least, most = known[0], known[-1]
        if magnitudes[feature] and least >= 0 and most > 0:
            gain = 1 / (_LOG_FLOOR * _quantile(known[np.searchsorted(known, 0.0, side="right") :], 0.5))
            scale[LOG_GAIN, feature] = gain
            low, centre, high = _soft_log(low, gain), _soft_log(centre, gain), _soft_log(high, gain)
            least, most = _soft_log(least, gain), _soft_log(most, gain)
        # A feature that is mostly constant is scaled by its range. In one that always was, any change is far.
        rounding = abs(centre) * _ROUNDING + 1 / ABSURD
        spread = (high - low) / _NORMAL_QUARTILE_RANGE if high - low > rounding else (most - least) / 4
        scale[CENTRE, feature] = centre
        scale[GAIN, feature] = 1 / max(spread, rounding * 1000 if spread <= rounding else 0.0)


@kernel
def _quantile(ordered: Floats, share: float) -> float:
    place = share * (len(ordered) - 1)
    below = int(place)
    return float(
        ordered[below] + (place - below) * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])
    )


@lean_kernel
def _log(x: np.float32) -> np.float32:
    """The logarithm of a positive number to single precision. Unlike the C library's, it vectorises."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32((bits - np.int32(0x3F3504F3)) >> np.int32(23))
    mantissa = np.int32(bits - (exponent << np.int32(23))).view(np.float32)
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    q = s * s
    series = np.float32(2) + q * (np.float32(2 / 3) + q * (np.float32(2 / 5) + q * np.float32(2 / 7)))
    return np.float32(exponent) * np.float32(np.log(2)) + s * series


@lean_kernel
def _soft_log(x: float, gain: float) -> float:
    return np.float64(_log(np.float32(min(max(x * gain, 0.0), 1e30) + 1)))


@lean_kernel
def scale_row(scale: Floats, row: Floats, scaled: Singles) -> int:
    """Fill `scaled`, with NaN where a value is missing, and return how many are."""
    missing = magnitudes = 0
    log_gain, centre, gain = scale[LOG_GAIN], scale[CENTRE], scale[GAIN]
    for j in range(len(scaled)):
        scaled[j] = (row[j] - centre[j]) * gain[j]
        magnitudes += log_gain[j] > 0
    for j in range(len(scaled) if magnitudes else 0):
        offset = np.float32((_soft_log(row[j], log_gain[j]) - centre[j]) * gain[j])
        scaled[j] = offset if log_gain[j] > 0 else scaled[j]
    for j in range(len(scaled)):
        size = abs(scaled[j]) if abs(scaled[j]) < _FARTHEST else _FARTHEST
        squashed = _log(size + np.sqrt(size * size + np.float32(1)))
        scaled[j] = squashed if scaled[j] > 0 else -squashed
    for j in range(len(scaled)):
        known = abs(row[j]) < ABSURD
        scaled[j] = scaled[j] if known else np.float32(np.nan)
        missing += not known
    return missing


@kernel
def scale_rows(scale: Floats, values: Floats) -> Singles:
    scaled = np.empty((len(values), scale.shape[1]), np.float32)
    for i in range(len(values)):
        scale_row(scale, values[i], scaled[i])
    return scaled
