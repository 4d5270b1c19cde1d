"""Slow, obvious versions of what the aligner computes."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from stream_fmm.features import Feature
from stream_fmm.features.bands import bands_for


def exact(seconds):
    return Fraction(seconds).limit_denominator(1000)


def own_statistics(values, overlapping):
    values = np.array(values, float)
    found = {"mean": values.mean(), "low": values.min(), "high": values.max()}
    found |= {"first": values[0], "last": values[-1]}
    if len(values) > 1:
        half = len(values) // 2
        found |= {"deviation": values.std(), "trend": values[half:].mean() - values[:half].mean()}
    for name, width in [("roughness", 1), *((f"roughness{width}", width) for width in (2, 4, 8, 16))]:
        if len(values) >= 2 * width:
            means = np.lib.stride_tricks.sliding_window_view(values, width).mean(axis=1)
            steps = means[width:] - means[:-width]
            found[name] = math.sqrt(np.mean(steps[:: 1 if overlapping else width] ** 2))
    return found


def spectral_statistics(values, bands):
    """By the definition of the Fourier transform, in double precision."""
    if bands is None or len(values) < 0.75 * bands.segment:
        return {}

    def powers(signal, edges):
        turns = np.outer(np.arange(edges[-1]), np.arange(len(signal))) / len(signal)
        lines = np.abs(np.exp(-2j * np.pi * turns) @ signal) ** 2
        return np.array([lines[low:high].sum() for low, high in pairwise(edges)])

    last = np.array(values[-bands.segment :])
    segment = np.pad(last - last.mean(), (0, bands.segment - len(last)))
    shares = list(powers(segment, bands.edges) / powers(segment, bands.edges).sum())
    if bands.envelope_edges:
        steps, runs = np.abs(np.diff(segment, append=segment[-2])), bands.segment // 8
        envelope = steps[: 8 * runs].reshape(runs, 8).sum(axis=1)
        shares += list(powers(envelope / envelope.mean() - 1, bands.envelope_edges) * 2 / runs**2)
    return {named: share + 1e-6 for named, share in zip(bands.named, shares, strict=True)}


def context_statistics(recent):
    recent = [found for found in recent if found]
    deviations = [found["deviation"] for found in recent if "deviation" in found]
    context = {"wander": np.std([found["mean"] for found in recent])} if len(recent) > 1 else {}
    return context | ({"sway": np.mean(deviations)} if deviations else {})


def wanted_statistics(samples_per_window):
    names = ["mean"]
    if samples_per_window >= 2:
        names += ["low", "high", "deviation", "trend", "first", "last", "roughness"]
    if samples_per_window >= 16:
        names += ["roughness2", "roughness4", "roughness8"]
    if samples_per_window >= 32:
        names += ["roughness16"]
    if samples_per_window < 16:
        names += ["wander", "sway"] if samples_per_window >= 2 else ["wander"]
    return names


def reference_windows(periods, window, hop, samples):
    """Every window that holds a sample, as (start, end, intervals, features), in exact arithmetic."""
    window, hop = exact(window), exact(hop)
    series = {name: sorted(zip(map(exact, t), v, strict=True)) for name, (t, v) in samples.items()}
    times = {t for pairs in series.values() for t, _ in pairs}
    numbers = sorted({k for t in times for k in range(t // hop + 1, (t + window) // hop + 1)})
    stride, measured, windows = max(round(window / hop), 1), {}, []
    for number in numbers:
        start, end = number * hop - window, number * hop
        earlier = [k for k in measured if k % stride == 0 and number - k <= 8 * stride][-7:]
        measured[number], intervals, features = {}, {}, {}
        for name, period in periods.items():
            before = [(t, v) for t, v in series.get(name, []) if t < end]
            values = [v for t, v in before if t >= start]
            values = values or [v for t, v in before[-1:] if end - t <= 3 * exact(period)]
            if values:
                found = measured[number][name] = own_statistics(values, window >= 2 * hop)
                intervals[name] = (found["low"], found["high"])
                found = found | context_statistics([measured[k].get(name) for k in [*earlier, number]])
                wanted = wanted_statistics(window / exact(period))
                features |= {
                    f"{name} {statistic}": found[statistic] for statistic in wanted if statistic in found
                }
                spectral = spectral_statistics(values, bands_for(float(window), period))
                features |= {Feature(name, kind, band=band): own for (kind, band), own in spectral.items()}
        windows.append((float(start), float(end), intervals, features))
    return windows


def assert_matches(windows, expected):
    assert [window.end for window in windows] == pytest.approx([end for _, end, _, _ in expected], rel=1e-15)
    for window, (start, _, intervals, features) in zip(windows, expected, strict=True):
        assert window.start == pytest.approx(start, rel=1e-15)
        assert window.intervals == intervals
        assert window.features.keys() == features.keys()
        for name, value in window.features.items():
            assert math.isclose(
                value, features[name], rel_tol=1e-3 if name.spectral else 1e-9, abs_tol=1e-9
            ), name
