"""The spectral features of fast sensors, and the spectrum of raw samples."""

import numpy as np
import scipy.fft

from stream_fmm.arrays import Floats, Singles
from stream_fmm.errors import InputError
from stream_fmm.features.bands import ENVELOPE_RUN, MAX_SEGMENT, Bands

_FLOOR = 1e-6
"""Added to every share, so that an empty band of a pure tone does not show rounding errors as ratios."""


def band_shares(segments: Singles, bands: Bands) -> Singles:
    """For each row of samples about their mean: the bands' shares of its variance, then the envelope's bands.

    The envelope is the mean size of the steps between samples, which leaves out slow movement and keeps the
    ringing that impacts excite. Each of its bands is a variance over the envelope's squared mean.
    """
    power = _band_power(segments, bands.edges)
    shares = power / np.maximum(power.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    if bands.envelope_edges:
        steps = np.abs(np.diff(segments, axis=1, append=segments[:, -2:-1]))
        runs = bands.segment // ENVELOPE_RUN
        envelope = sum(steps[:, k : runs * ENVELOPE_RUN : ENVELOPE_RUN] for k in range(ENVELOPE_RUN))
        level = np.mean(envelope, axis=1, keepdims=True)
        depth = (envelope - level) / np.maximum(level, np.finfo(np.float32).tiny)
        shares = np.hstack([shares, _band_power(depth, bands.envelope_edges) * (2 / runs**2)])
    return shares + _FLOOR


def _band_power(rows: Singles, edges: tuple[int, ...]) -> Singles:
    lines = scipy.fft.rfft(rows, axis=1)
    return np.add.reduceat(np.square(np.abs(lines)), edges[:-1], axis=1)


def spectrum(times: Floats, values: Floats, lines: int = 512) -> tuple[Floats, Floats]:
    """Frequencies in hertz, and the amplitude at each in the sensor's unit, for samples at a steady rate.

    It is the mean over half-overlapping stretches under a Hann window, of at most `lines` lines.
    """
    times, values = np.asarray(times, np.float64), np.asarray(values, np.float64)
    sound = np.isfinite(times) & np.isfinite(values)
    times, values = times[sound], values[sound]
    steps = np.diff(times)
    if len(times) < 8 or lines < 2 or (steps <= 0).any():
        raise InputError("a spectrum needs at least 8 samples in time order, and 2 lines")
    period = steps[steps <= 2 * np.median(steps)].mean()
    size = min(len(values), 2 * lines, MAX_SEGMENT)
    stretches = np.lib.stride_tricks.sliding_window_view(values, size)[:: size // 2]
    taper = np.hanning(size + 1)[:-1]
    power = np.abs(scipy.fft.rfft((stretches - stretches.mean(axis=1, keepdims=True)) * taper)) ** 2
    return scipy.fft.rfftfreq(size, period)[1:], (2 * np.sqrt(power.mean(axis=0)) / taper.sum())[1:]
