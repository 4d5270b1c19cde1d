"""Held values, states, angles and counters."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_fmm import Sensor, archive
from stream_fmm.align import TimeScaleAligner, Windows

HELD, STATE = Sensor(kind="held"), Sensor(kind="state")


def windows_of(sensor, times, values, window=10, hop=None):
    aligner = TimeScaleAligner({"x": sensor}, window, hop)
    return Windows.join([aligner.add("x", times, values), aligner.advance(math.inf)])


def column(windows, statistic):
    return [window.features.get(f"x {statistic}") for window in windows]


def changes(seed):
    random = np.random.default_rng(seed)
    return np.cumsum(random.choice([1, 2, 5, 40], 30)), random.integers(0, 4, 30)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("window", "hop"), [(10, 10), (8, 3)])
def test_held_values_and_states_match_a_reading_every_half_second(seed, window, hop):
    times, codes = changes(seed)
    helds, states = (
        windows_of(HELD, times, 1e7 + codes / 8, window, hop),
        windows_of(STATE, times, codes, window, hop),
    )
    assert set(np.diff(helds.ends)) == {hop}
    for held, state in zip(helds, states, strict=True):
        moments = np.arange(max(held.start, times[0]), held.end, 0.5)
        standing = codes[times.searchsorted(moments, "right") - 1]
        values, half = standing / 8, len(standing) // 2
        expected = {"mean": values.mean(), "low": values.min(), "high": values.max()}
        expected = {
            name: 1e7 + value for name, value in (expected | {"first": values[0], "last": values[-1]}).items()
        }
        expected |= {"spread": values.std(), "trend": values[half:].mean() - values[:half].mean()}
        assert held.features == pytest.approx(
            {f"x {name}": own for name, own in expected.items()}, rel=0, abs=1e-8
        )
        inside = (times[1:] >= held.start) & (times[1:] < held.end)
        shares = {f'x share of "{code}"': np.mean(standing == code) for code in set(codes)}
        assert state.features == pytest.approx(
            shares | {"x changes": np.count_nonzero(np.diff(codes)[inside])}
        )


def test_a_held_sensor_is_not_awaited_and_never_missing_or_stuck():
    aligner = TimeScaleAligner({"flow": 1, "valve": Sensor(1, kind="held")}, 10)
    aligner.add("valve", 0, np.full(50, 40))
    windows = aligner.add("flow", 0, np.arange(100_001))
    assert (len(windows), windows[-1].intervals["valve"], aligner.waiting_for) == (10_000, (40, 40), ["flow"])
    assert (aligner.health()["valve"]["status"], aligner.frozen()) == ("ok", [])
    assert aligner.ingest({"valve": (100_000, 41)}).reasons == {}


def test_a_change_that_comes_after_its_window_closed_stands_from_then_on():
    aligner = TimeScaleAligner({"flow": 1, "valve": HELD}, 10)
    aligner.ingest({"flow": (0, np.ones(11)), "valve": (0, 40)})
    assert list(aligner.ingest({"valve": ([9.9, 5], [60, 50])}).behind["valve"][1]) == [60, 50]
    assert aligner.add("flow", 11, np.ones(10))[0].intervals["valve"] == (60, 60)


def test_a_held_sensor_with_a_clock_ahead_makes_no_other_late_or_missing():
    aligner = TimeScaleAligner({"flow": 1, "valve": HELD}, 10)
    aligner.ingest({"flow": (0, np.ones(5)), "valve": (3600, 40)})
    aligner.stop_waiting("flow")
    assert aligner.ingest({"flow": (5, np.arange(6))}).accepted == 6
    assert aligner.health()["flow"]["status"] == "ok"


def test_where_all_are_held_a_long_silence_comes_out_in_parts_and_has_an_end():
    aligner = TimeScaleAligner({"power": HELD}, 1)
    aligner.add("power", 0, 0)
    results = [aligner.ingest(samples, max_windows=6000) for samples in ({"power": (1e6, 5)}, {})]
    assert [(len(own.windows), own.backlog) for own in results] == [(6000, True), (4001, False)]
    assert len(aligner.ingest({}, complete_until=1e6 + 50).windows) == 50


def test_text_is_a_state_and_survives_restoring():
    aligner = TimeScaleAligner({"x": STATE, "flow": 1}, 10)
    assert aligner.ingest({"x": ([0, 4], ["RUN", " STOP"]), "flow": (0, [1, "I/O error"])}).reasons == {
        "not_finite": 1
    }
    aligner = TimeScaleAligner.from_state(archive.loads(archive.dumps(aligner.state())))
    [window] = aligner.ingest({"x": (9, "heat")}, 10).windows
    shares = {name.state: value for name, value in window.features.items() if name.state}
    assert (shares, window.features["x changes"]) == ({"RUN": 0.4, "STOP": 0.5, "heat": 0.1}, 2)
    assert aligner.health()["x"]["last_value"] == "heat"


@pytest.mark.parametrize(("unit", "turn"), [(None, 360), ("rad", math.tau)])
def test_angles_match_the_circular_statistics(unit, turn):
    angles = np.random.default_rng(0).normal(0, turn / 40, 50) % turn
    windows = windows_of(Sensor(1, unit, "angle"), 0, angles)
    means = np.exp(1j * math.tau / turn * angles).reshape(5, 10).mean(axis=1)
    expected = [means.imag, means.real, np.sqrt(2 - 2 * abs(means)) * turn / math.tau]
    np.testing.assert_allclose([column(windows, name) for name in ("sine", "cosine", "spread")], expected)
    assert column(windows_of(Sensor(1, unit, "angle"), 0, np.full(10, 1.23)), "spread") == [0]


@pytest.mark.parametrize("period", [1, 4, 25])
@pytest.mark.parametrize("event", ["none", "reset", "stray zero"])
def test_a_counter_gives_its_rate(period, event):
    times = np.arange(40.0) * period
    totals = 1e12 + 3 * times
    if event == "reset":
        totals[20:] = 3 * (times[20:] - times[20])
    elif event == "stray zero":
        totals[20] = 0
    rates = column(windows_of(Sensor(period, kind="counter"), times, totals), "rate")
    assert rates[1:] == pytest.approx([3] * (len(rates) - 1))


def test_a_counter_that_stands_still_is_not_stuck():
    aligner = TimeScaleAligner({"x": Sensor(1, kind="counter")}, 10)
    assert set(column(aligner.add("x", 0, np.full(100, 7)), "rate")) == {0}
    assert aligner.frozen() == []


@pytest.mark.parametrize("form", ["pandas", "polars", "long", "series", "datetimes"])
def test_frames_give_the_windows_of_their_columns(form):
    seconds = 1_700_000_000 + np.arange(30)
    stamps, flow, mode = (seconds * 1000).astype("M8[ms]"), np.sin(seconds), ["RUN"] * 14 + ["STOP"] * 16
    wide = pd.DataFrame({"flow": flow, "mode": mode}, pd.DatetimeIndex(stamps, tz="UTC"))
    frame = {
        "pandas": wide,
        "polars": pl.DataFrame({"time": stamps, "flow": flow, "mode": mode}),
        "long": wide.reset_index(names="time").melt("time", var_name="sensor"),
        "series": dict(wide.items()),
        "datetimes": {"flow": (stamps, flow), "mode": (stamps, mode)},
    }[form]
    ours, theirs = (
        TimeScaleAligner({"flow": 1, "mode": STATE}, 10).ingest(samples)
        for samples in (frame, {"flow": (seconds, flow), "mode": (seconds, mode)})
    )
    assert (ours.accepted, len(ours.windows), ours.windows) == (60, 2, theirs.windows)
