"""The features of levels."""

import math

import numpy as np
import pytest

from stream_fmm import archive
from stream_fmm.align import STATISTICS, TimeScaleAligner
from tests.align.reference import assert_matches, reference_windows

PERIODS = {"fast": 0.01, "medium": 0.2, "slow": 1.0, "rare": 9.0}
SHAPES = [(4, 4), (2.56, 0.37), (5, 1), (12, 1.3), (0.77, 0.5), (0.16, 0.5)]


def signals(offset=0.0):
    random, samples = np.random.default_rng(1), {}
    for name, period in PERIODS.items():
        times = np.round(np.arange(0, 30, period), 3)
        times = times[(times < 17) | (times > 19)]
        samples[name] = times, offset + random.normal(size=len(times)).cumsum()
    return samples


def align(samples, window, hop):
    aligner = TimeScaleAligner(PERIODS, window, hop)
    return aligner.ingest(samples).windows + aligner.advance(math.inf)


@pytest.mark.parametrize(("window", "hop"), SHAPES)
def test_features_match_the_reference(window, hop):
    assert_matches(align(signals(), window, hop), reference_windows(PERIODS, window, hop, signals()))


@pytest.mark.parametrize(("window", "hop"), SHAPES)
@pytest.mark.parametrize("restoring", [False, True])
def test_streaming_and_restoring_change_no_bit(window, hop, restoring):
    aligner, windows, samples = TimeScaleAligner(PERIODS, window, hop), [], signals()
    for step in range(100):
        parts = {name: (t[t // 0.3 == step], v[t // 0.3 == step]) for name, (t, v) in samples.items()}
        windows += aligner.ingest(parts, complete_until=step * 0.3).windows
        if restoring:
            aligner = TimeScaleAligner.from_state(archive.loads(archive.dumps(aligner.state())))
    assert windows + aligner.advance(math.inf) == align(samples, window, hop)


@pytest.mark.parametrize(("window", "hop"), SHAPES)
def test_a_constant_signal_is_exactly_flat(window, hop):
    constant = {name: (t, np.full(len(t), 0.1 + 1e9)) for name, (t, _) in signals().items()}
    for found in align(constant, window, hop):
        for name, value in found.features.items():
            flat = name.scale == "magnitude" or name.statistic == "trend"
            assert value == (1e-6 if name.spectral else 0 if flat else 0.1 + 1e9)


def test_a_large_offset_costs_no_precision():
    for plain, shifted in zip(align(signals(), 5, 1), align(signals(1e9), 5, 1), strict=True):
        for name, value in plain.features.items():
            assert name.scale == "level" or shifted.features[name] == pytest.approx(value, rel=1e-3)


@pytest.mark.parametrize(("window", "hop"), SHAPES[:-1])
def test_a_spike_touches_only_the_windows_that_hold_it(window, hop):
    spiked = signals()
    spiked["fast"][1][1099] = 9e29
    for plain, found in zip(align(signals(), window, hop), align(spiked, window, hop), strict=True):
        assert (found != plain) == (found.start <= 10.99 < found.end)
        assert all(map(math.isfinite, found.features.values()))


def test_names_follow_from_the_settings_alone():
    names = TimeScaleAligner({"gas analyser": 900, "flow": 0.1, "level": 10}, window=60).feature_names
    assert names[:3] == ("gas analyser mean", "gas analyser wander", "flow mean")
    assert {name.statistic for name in names} == {*STATISTICS, "band", "envelope"}


def test_a_tone_and_the_pace_of_impacts_show_in_their_bands():
    times = np.arange(25_000) / 25_000
    ringing = np.sin(2 * np.pi * 4000 * times) * np.exp(-400 * (times % (1 / 107)))
    [window] = TimeScaleAligner({"bearing": 1 / 25_000}, 1).ingest({"bearing": (0, ringing)}, 1).windows
    for statistic, hertz in ("band", 4000), ("envelope", 107):
        own = {name: value for name, value in window.features.items() if name.statistic == statistic}
        low, high = max(own, key=own.get).band
        assert low < hertz < high
