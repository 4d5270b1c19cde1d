"""Field faults: good samples are kept, bad ones are counted with a reason, and later windows are right."""

import math

import numpy as np
import pytest

from stream_fmm.align import TimeScaleAligner
from stream_fmm.errors import InputError

EPOCH = 1_700_000_000
TIMES = EPOCH + np.arange(100) * 0.1
VALUES = np.sin(np.arange(100))


def fresh():
    return TimeScaleAligner({"flow": 0.1}, window=1)


def play(times, values, per_call, **options):
    aligner, results = fresh(), []
    for start in range(0, len(times), per_call):
        batch = times[start : start + per_call], values[start : start + per_call]
        results.append(aligner.ingest({"flow": batch}, **options))
        assert sum(
            getattr(results[-1], count) for count in ("accepted", "duplicates", "late", "rejected")
        ) == len(batch[0])
    return [window for result in results for window in result.windows], results, aligner


def clean_windows():
    return play(TIMES, VALUES, 100)[0]


def started():
    return play(TIMES, VALUES, 100)[2]


@pytest.mark.parametrize("per_call", [1, 7, 101])
@pytest.mark.parametrize(
    ("time", "value", "reason"),
    [
        (EPOCH + 4.95, math.nan, "not_finite"),
        (EPOCH + 4.95, None, "not_finite"),
        (EPOCH + 4.95, -math.inf, "not_finite"),
        (EPOCH + 4.95, 1e300, "absurd_value"),
        (EPOCH + 4.95, -3.4e38, "absurd_value"),
        (None, 1, "bad_time"),
        (math.inf, 1, "bad_time"),
        (EPOCH * 1000, 1, "time_unit"),
        (1e300, 1, "time_unit"),
        (EPOCH + 86_400, 1, "future_time"),
        (TIMES[49], VALUES[49], "duplicate"),
        (TIMES[49], 77, "conflict"),
    ],
)
def test_one_bad_sample_costs_only_itself(time, value, reason, per_call):
    times, values = [*TIMES[:50], time, *TIMES[50:]], [*VALUES[:50], value, *VALUES[50:]]
    windows, results, aligner = play(times, values, per_call, now=EPOCH)
    assert windows == clean_windows()
    [faulty] = [result for result in results if result.reasons]
    assert faulty.reasons == aligner.health()["flow"]["reasons"] == {reason: 1}
    assert "'flow': 1 sample" in faulty.messages[0]
    assert aligner.health()["flow"]["accepted"] == 100


@pytest.mark.parametrize("per_call", [1, 2, 7, 101])
@pytest.mark.parametrize("place", [0, 1, 2, 6, 50, 99])
@pytest.mark.parametrize("wild", [EPOCH + 60, EPOCH + 3600, 4e9, 0, -1e9])
def test_a_lone_wild_timestamp_closes_and_blocks_nothing(wild, place, per_call):
    windows, _, aligner = play(np.insert(TIMES, place, wild), np.insert(VALUES, place, 77), per_call)
    assert windows == clean_windows()
    assert aligner.advance(math.inf).ends.tolist() == [EPOCH + 10]
    health = aligner.health()["flow"]
    assert (health["accepted"], health["rejected"] + health["late"]) == (100, 1)
    assert health["last_seen"] == pytest.approx(TIMES[-1], abs=1e-6)


@pytest.mark.parametrize(
    ("wild", "per_call"),
    [([3e9, 4e9], 1), ([3e9, 4e9], 200), ([3e9, 3e9], 1), (3e9 + np.arange(5) * 0.1, 200)],
)
def test_several_wild_timestamps_do_not_confirm_each_other(wild, per_call):
    windows, _, _ = play(np.insert(TIMES, 50, wild), np.insert(VALUES, 50, np.ones(len(wild))), per_call)
    assert windows == clean_windows()


def test_a_wild_time_shared_by_all_sensors_is_still_lone():
    aligner = TimeScaleAligner({"a": 1, "b": 1}, window=2)
    results = [aligner.ingest({"a": (t, 1), "b": (t, 1)}) for t in (0, 1, 1e6, 2, 3, 4)]
    assert [result.windows.ends.tolist() for result in results] == [[], [], [], [2], [], [4]]
    assert [result.rejected for result in results] == [0, 0, 2, 0, 0, 0]


@pytest.mark.parametrize("per_call", [1, 7, 200])
@pytest.mark.parametrize("pause", [60, 1e7])
def test_a_confirmed_jump_is_accepted_whole(pause, per_call):
    windows, results, aligner = play(np.append(TIMES, TIMES + pause), np.tile(VALUES, 2), per_call)
    assert [window.features["flow first"] for window in windows] == [*VALUES[::10], *VALUES[:90:10]]
    assert aligner.health()["flow"]["accepted"] == 200
    assert sum(result.rejected for result in results) == (pause > 100 and per_call == 1)


@pytest.mark.parametrize("per_call", [1, 20])
def test_milliseconds_from_a_start_at_zero_are_recognised(per_call):
    times = np.arange(100) * 0.1
    times[40:60] *= 1000
    windows, _, aligner = play(times, VALUES, per_call)
    assert [window.end for window in windows] == [1, 2, 3, 4, 7, 8, 9]
    assert aligner.health()["flow"]["rejected"] == 20
    assert "time_unit" in aligner.health()["flow"]["reasons"]


@pytest.mark.parametrize("wild", [math.nan, math.inf, EPOCH * 1000, EPOCH + 3600, 4e9])
def test_a_wild_complete_until_is_ignored(wild):
    aligner = fresh()
    first = aligner.ingest({"flow": (TIMES[:55], VALUES[:55])}, complete_until=wild)
    assert (first.accepted, first.reasons) == (55, {"wild_complete_until": 1})
    assert first.windows + aligner.add("flow", TIMES[55:], VALUES[55:]) == clean_windows()


def test_a_wild_complete_until_on_a_new_stream_blocks_nothing():
    aligner = fresh()
    aligner.ingest({}, complete_until=4e9)
    assert aligner.add("flow", TIMES, VALUES) == clean_windows()


def test_a_far_complete_until_is_believed_when_the_next_one_carries_on():
    aligner = started()
    assert aligner.ingest({}, complete_until=EPOCH + 1e5).windows == []
    assert aligner.ingest({}, complete_until=EPOCH + 1e5 + 1).windows.ends.tolist() == [EPOCH + 10]


def test_complete_until_confirms_a_last_sample_after_a_pause():
    result = started().ingest({"flow": (EPOCH + 60, 1)}, complete_until=EPOCH + 61)
    assert result.windows.ends.tolist() == [EPOCH + 10, EPOCH + 61]


def test_unknown_sensors_get_the_nearest_name():
    aligner = TimeScaleAligner({"Flow rate": 1, "pressure": 1})
    result = aligner.ingest({"flow_rate": (0, [1, 2]), "xyz": (0, 1), "pressure": (0, [1, 2])})
    assert (result.accepted, result.reasons, result.heard) == (2, {"unknown_sensor": 3}, ["pressure"])
    assert "did you mean 'Flow rate'?" in result.messages[0]
    assert "did you mean" not in result.messages[1]
    with pytest.raises(InputError, match="did you mean 'pressure'"):
        aligner.add("presure", 0, 1)


@pytest.mark.parametrize("columns", [([1, 2], [1]), ([], [1]), (["x"], [1]), ([[1]], [[1]]), 5])
def test_malformed_columns_are_refused_whole(columns):
    aligner = TimeScaleAligner({"a": 1, "b": 1})
    with pytest.raises(InputError, match="'b'"):
        aligner.ingest({"a": (0, [1, 2]), "b": columns})
    assert aligner.pending == 0


@pytest.mark.parametrize("per_call", [1, 100])
@pytest.mark.parametrize(("period", "status"), [(0.001, "fast"), (0.1, "ok"), (5, "slow"), (1e4, "slow")])
def test_a_sensor_at_another_rate_keeps_its_samples_and_is_reported(period, status, per_call):
    times = EPOCH + np.arange(100) * period
    windows, _, aligner = play(times, VALUES, per_call)
    health = aligner.health()["flow"]
    assert (health["status"], health["accepted"]) == (status, 100)
    assert health["rate"] == pytest.approx(1 / period, rel=1e-3)
    assert [window.start for window in windows] == np.unique(times // 1)[:-1].tolist()


def test_a_sensor_with_no_rhythm_at_all_still_closes_windows():
    windows, _, _ = play(EPOCH + np.tile([10, 90], 50).cumsum(), VALUES, 1)
    assert len(windows) > 90


def test_the_measured_rate_leaves_out_pauses():
    aligner = started()
    aligner.add("flow", TIMES[:3] + 60, VALUES[:3])
    assert aligner.health()["flow"]["rate"] == pytest.approx(10)


def test_a_stuck_sensor_is_reported_until_it_moves():
    aligner, stuck = started(), []
    for second in range(10, 15):
        aligner.add("flow", EPOCH + second, np.full(10, 3.3))
        stuck.append(aligner.health()["flow"]["stuck"])
        assert aligner.frozen() == ["flow"] * stuck[-1]
    assert stuck == [False, False, True, True, True]
    aligner.add("flow", EPOCH + 15, 3.4)
    assert aligner.health()["flow"]["status"] == "ok"


def test_a_sensor_that_never_reported_is_missing():
    health = fresh().health()["flow"]
    assert (health["status"], health["last_seen"], health["rate"], health["accepted"]) == (
        "missing",
        None,
        None,
        0,
    )
