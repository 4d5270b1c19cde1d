"""Where windows lie, when they close, and what stands in for a silent sensor."""

import math

import numpy as np
import pytest

from stream_fmm.align import TimeScaleAligner
from stream_fmm.errors import InputError


def test_window_defaults_to_the_slowest_period_and_hop_to_the_window():
    aligner = TimeScaleAligner({"fast": 0.01, "slow": 3})
    assert (aligner.window, aligner.hop) == (3, 3)
    assert TimeScaleAligner({"fast": 0.01}, window=2).hop == 2


@pytest.mark.parametrize(
    "settings",
    [
        ({},),
        ({"a": 0},),
        ({"a": math.nan},),
        ({"a": "1"},),
        ({1: 1},),
        ({"a": 1}, 0),
        ({"a": 1}, math.inf),
        ({"a": 1}, 1, -1),
        ({"a": 1}, 1e7, 1),
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        TimeScaleAligner(*settings)


@pytest.mark.parametrize("origin", [0, -30, 1_700_000_010])
@pytest.mark.parametrize("period", [0.1, 0.01, 0.3, 1 / 3, 1 / 128, 1 / 44100])
@pytest.mark.parametrize("as_run", [False, True])
def test_a_sample_on_a_boundary_opens_the_later_window(origin, period, as_run):
    aligner, values = TimeScaleAligner({"a": period}, window=period), np.arange(3000.0)
    windows = aligner.add("a", origin if as_run else origin + values * period, values) + aligner.advance(
        math.inf
    )
    assert [window.intervals["a"] for window in windows] == [(value, value) for value in values]


def test_ends_are_the_decimals_that_a_user_would_write():
    aligner = TimeScaleAligner({"a": 0.1}, window=0.2, hop=0.1)
    windows = aligner.add("a", 0, [1, 2, 3, 4])
    assert [(window.start, window.end) for window in windows] == [(-0.1, 0.1), (0.0, 0.2), (0.1, 0.3)]


def test_a_window_waits_for_every_sensor():
    aligner = TimeScaleAligner({"fast": 0.1, "slow": 1.0})
    assert aligner.add("fast", 0, np.ones(50)) == []
    assert aligner.add("slow", 0, 7) == []
    assert aligner.add("slow", 1, 8).ends.tolist() == [1]
    assert aligner.add("slow", [2, 3, 4, 5, 6], np.ones(5)).ends.tolist() == [2, 3, 4]
    assert (aligner.closed_until, aligner.newest, aligner.pending) == (4, 6, 13)


def test_advance_closes_without_a_sensor_that_never_reports():
    aligner = TimeScaleAligner({"a": 1, "never": 1}, window=2)
    assert aligner.add("a", 0, [1, 2, 3]) == []
    [window] = aligner.advance(3)
    assert (window.missing, list(window.intervals)) == (["never"], ["a"])
    assert not any(name.startswith("never") for name in window.features)
    assert aligner.advance(1) == []
    with pytest.raises(InputError):
        aligner.advance(math.nan)


def test_a_value_is_held_for_three_periods_and_is_then_missing():
    aligner = TimeScaleAligner({"fast": 1, "gas": 900}, window=100)
    aligner.add("gas", 0, 0.4)
    aligner.add("fast", 0, np.ones(3000))
    held = [window.intervals.get("gas") for window in aligner.advance(3000)]
    assert held == [(0.4, 0.4)] * 27 + [None] * 3


@pytest.mark.parametrize("pause", [300, 1e9])
def test_a_gap_makes_no_windows(pause):
    aligner = TimeScaleAligner({"a": 1}, window=2)
    windows = aligner.add("a", 0, [1, 2]) + aligner.add("a", pause, [3, 4]) + aligner.advance(pause + 2)
    assert [window.end for window in windows] == [2, pause + 2]


def test_samples_out_of_order_are_sorted_in_until_their_window_closes():
    aligner = TimeScaleAligner({"a": 1}, window=4)
    for t in (0, 3, 1):
        assert aligner.add("a", t, t) == []
    [window] = aligner.add("a", 4, 4)
    assert (window.features["a last"], window.features["a mean"]) == (3, 4 / 3)
    result = aligner.ingest({"a": ([2, 5], [99, 5])})
    assert (result.late, result.accepted, result.reasons, result.windows) == (1, 1, {"late": 1}, [])


def test_a_flush_does_not_block_later_samples():
    aligner = TimeScaleAligner({"a": 1}, window=2)
    aligner.add("a", 0, [1, 2, 3])
    assert aligner.advance(1e9).ends.tolist() == [4]
    assert aligner.add("a", 10, [1, 2, 3]).ends.tolist() == [12]


def test_a_sensor_that_timed_out_is_awaited_again_when_it_returns():
    aligner = TimeScaleAligner({"a": 1, "b": 1}, window=5)
    aligner.ingest({"a": (0, np.ones(101)), "b": (0, np.ones(5))})
    assert aligner.stop_waiting("b").missing == [[]] + [["b"]] * 19
    assert aligner.waiting_for == ["a"]
    assert aligner.health()["b"]["status"] == "missing"
    assert aligner.add("a", 101, np.ones(5)).ends.tolist() == [105]
    assert aligner.add("b", 105, 1) == aligner.add("a", 106, np.ones(5)) == []
    assert aligner.add("b", 106, np.ones(5)).missing == [[]]
    assert aligner.health()["b"]["status"] == "ok"


def test_a_device_that_is_quiet_between_uploads_loses_nothing():
    aligner = TimeScaleAligner({"a": 1, "b": 1}, window=10)
    for start in (0, 305, 610):
        for sensor in "ab":
            assert aligner.ingest({sensor: (start, np.ones(305))}).accepted == 305
        assert aligner.stop_waiting("a") == aligner.stop_waiting("b") == []


def test_an_added_sensor_joins_the_open_windows():
    aligner = TimeScaleAligner({"a": 1}, window=2)
    aligner.add("a", 0, [1, 2, 3])
    names = aligner.feature_names
    aligner.add_sensor("b", 0.5)
    assert aligner.feature_names[: len(names)] == names
    assert aligner.add("a", 3, [4, 5]) == []
    [window] = aligner.add("b", 3, [7, 8, 9])
    assert window.intervals == {"a": (3, 4), "b": (7, 8)}
    assert window.features["a wander"] == 1
    with pytest.raises(InputError, match="already"):
        aligner.add_sensor("a", 1)
