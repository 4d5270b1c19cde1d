"""The spectral features of fast sensors, and the spectrum of raw samples."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft

from stream_fmm.arrays import Floats, Ints, Records, Singles, kernel
from stream_fmm.errors import InputError
from stream_fmm.features.bands import ENVELOPE_RUN, MAX_SEGMENT, Bands

_FLOOR = 1e-6
"""Added to every share, so that an empty band of a pure tone does not show rounding errors as ratios."""
_SAMPLES_AT_ONCE = 2**17


def measure_spectra(
    specs: Records, bands: Bands, places: Ints, values: Floats, extremes: Floats, features: Floats
) -> None:
    """The bands' shares of the variance, then the envelope's bands, for sensors that have the same `bands`.

    The envelope is the mean size of the steps between samples, which leaves out slow movement and keeps the
    ringing that impacts excite. Each of its bands is a variance over the envelope's squared mean.
    `levels` explains the other arguments.
    """
    runs = bands.segment // ENVELOPE_RUN if bands.envelope_edges else 0
    rows = max(_SAMPLES_AT_ONCE // (bands.segment * len(specs)), 1)
    edges, envelope_edges = _edge_arrays(bands)
    for first in range(0, len(features), rows):
        shape = len(specs), min(rows, len(features) - first)
        segments, envelopes = np.empty((*shape, bands.segment), "f4"), np.empty((*shape, runs), "f4")
        _cut(specs, places, values, extremes, first, segments, envelopes)
        _sum_bands(specs, scipy.fft.rfft(segments), edges, first, 0, 0.0, features)
        if runs:
            lines = scipy.fft.rfft(envelopes)
            _sum_bands(specs, lines, envelope_edges, first, len(edges) - 1, runs**2 / 2, features)


@lru_cache(maxsize=1024)
def _edge_arrays(bands: Bands) -> tuple[Ints, Ints]:
    return np.array(bands.edges), np.array(bands.envelope_edges, np.int64)


@kernel
def _cut(
    specs: Records,
    places: Ints,
    values: Floats,
    extremes: Floats,
    first_row: int,
    segments: Singles,
    envelopes: Singles,
) -> None:
    """Take each window's last samples, about their mean and over their range, so that single precision will do.

    A short segment is padded with zeros, or if a quarter of it is missing, with NaN, which its features become.
    """
    size, runs = segments.shape[2], envelopes.shape[2]
    for turn in range(len(specs)):
        for part in range(segments.shape[1]):
            sensor, row, segment = specs[turn].sensor, first_row + part, segments[turn, part]
            stop, spread = places[sensor, row, 1], extremes[1, row, sensor] - extremes[0, row, sensor]
            samples, total = values[max(places[sensor, row, 0], stop - size) : stop], 0.0
            for k in range(len(samples)):
                total += samples[k]
            mean, scale = total / len(samples), 1 / spread if spread > 1e-300 else 0.0
            for k in range(len(samples)):
                segment[k] = (samples[k] - mean) * scale
            for k in range(len(samples), size):
                segment[k] = 0.0 if 4 * len(samples) >= 3 * size else np.nan
            envelope, total = envelopes[turn, part], 0.0
            for run in range(runs):
                ends = run * ENVELOPE_RUN + ENVELOPE_RUN
                steps = abs(segment[ends if ends < size else size - 2] - segment[ends - 1])
                for k in range(ENVELOPE_RUN - 1):
                    steps += abs(segment[run * ENVELOPE_RUN + k + 1] - segment[run * ENVELOPE_RUN + k])
                envelope[run], total = steps, total + steps
            for run in range(runs):
                envelope[run] = envelope[run] * (runs / total) - 1 if total else 0.0


@kernel
def _sum_bands(
    specs: Records, lines: Any, edges: Ints, first_row: int, skipped: int, whole: float, features: Floats
) -> None:
    """Each band's power over `whole`, or if that is 0, over that of all bands. They start `skipped` columns in."""
    for turn in range(len(specs)):
        for part in range(lines.shape[1]):
            shares, total = features[first_row + part, specs[turn].column + skipped :], 0.0
            for band in range(len(edges) - 1):
                own, power = lines[turn, part, edges[band] : edges[band + 1]], 0.0
                for k in range(len(own)):
                    power += own[k].real * own[k].real + own[k].imag * own[k].imag
                shares[band], total = power, total + power
            for band in range(len(edges) - 1):
                shares[band] = _FLOOR + (shares[band] / (whole or total) if total else 0.0)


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
