"""Old data is handed back for its windows to be made, and a clock that has gone back is followed."""

import numpy as np
import pytest

from stream_fmm import Model, Pipeline, Sensor
from stream_fmm.align import TimeScaleAligner

EPOCH = 1_700_000_000
HOUR = 3600


def ten_seconds(start, late_by=0.0):
    return {"flow": (start + late_by + np.arange(100) / 10, np.sin(start + np.arange(100)))}


def started(**others):
    aligner = TimeScaleAligner({"flow": 0.1, **others}, window=1)
    aligner.ingest(ten_seconds(EPOCH))
    return aligner


def test_late_samples_come_back_each_with_its_own_value():
    result = started().ingest(
        {"flow": ([EPOCH + 2.05, 7, EPOCH + 20, EPOCH - 99, EPOCH + 2.05], [1, 2, 3, 4, 1])}
    )
    assert result.reasons == {"duplicate": 1, "clock_reset": 1, "late": 2}
    np.testing.assert_array_equal(result.behind["flow"], [[EPOCH + 2.05, EPOCH - 99], [1, 4]])


@pytest.mark.parametrize("start", [EPOCH + 10, EPOCH - 400 * 24 * HOUR])
@pytest.mark.parametrize("seconds_a_post", [None, 0.01, 3])
def test_a_gateways_stored_data_is_never_taken_for_a_reset(start, seconds_a_post):
    aligner = started()
    aligner.ingest(ten_seconds(EPOCH + HOUR))
    for post in range(30):
        now = seconds_a_post and EPOCH + HOUR + post * seconds_a_post
        result = aligner.ingest(ten_seconds(start + 10 * post), now=now)
        assert (result.reasons, result.windows, len(result.behind["flow"][0])) == ({"late": 100}, [], 100)
    assert len(aligner.ingest(ten_seconds(EPOCH + HOUR + 10)).windows) == 10


def test_a_passing_reset_is_counted_and_changes_nothing():
    aligner = started()
    result = aligner.ingest({"flow": (0, np.ones(5000))})
    assert (result.late, result.reasons, result.windows, result.behind) == (
        5000,
        {"clock_reset": 5000},
        [],
        {},
    )
    assert (
        aligner.ingest(ten_seconds(EPOCH + 10)).windows == started().ingest(ten_seconds(EPOCH + 10)).windows
    )


def test_a_clock_that_has_lost_its_setting_is_followed_and_what_is_held_stands():
    aligner = started(valve=Sensor(kind="held"))
    aligner.add("valve", EPOCH + 9.5, 40)
    results = [aligner.ingest(ten_seconds(t)) for t in range(0, 80, 10)]
    assert [own.windows.ends.tolist() for own in results] == [[]] * 6 + [[EPOCH + 10], list(range(71, 80))]
    assert results[-1].windows[0].features["valve mean"] == 40
    assert aligner.health()["flow"]["accepted"] == 200


def test_one_sensor_with_a_reset_clock_does_not_take_the_stream_with_it():
    aligner = TimeScaleAligner({"a": 1, "b": 1}, window=10)
    aligner.ingest({"a": (EPOCH, np.ones(20)), "b": (EPOCH, np.ones(20))})
    for t in range(20, 200, 10):
        assert aligner.ingest({"a": (EPOCH + t, np.ones(10))}).accepted == 10
        assert aligner.ingest({"b": (t, np.ones(10))}).reasons == {"clock_reset": 10}
    assert (aligner.stop_waiting("b").ends - EPOCH).tolist() == list(range(20, 200, 10))


def test_a_clock_that_jumps_ahead_and_is_put_right_loses_no_window_and_gives_none_twice():
    pipeline, ends, live = Pipeline(Model({"flow": Sensor(0.1)}, 1)), [], []
    for now, time in [(0, 0), (10, 500), *((t, t) for t in range(20, 600, 10) if t != 500)]:
        step = pipeline.ingest("a", ten_seconds(EPOCH + time), now=EPOCH + now + 10)
        ends += [prediction["end"] - EPOCH for prediction in step.predictions]
        live += (step.ingested.windows.ends - EPOCH).tolist()
    assert sorted(ends) == [*range(1, 11), *range(21, 600)]
    assert set(range(100, 500)) < set(live)


def test_a_clock_that_goes_back_into_time_that_has_windows_is_reported_and_not_backfilled():
    aligner = started()
    aligner.add("flow", EPOCH + 10.0, np.ones(10 * HOUR))
    results = [aligner.ingest(ten_seconds(EPOCH + t, 0.03), now=EPOCH + HOUR + t) for t in range(10, 200, 10)]
    assert all(own.reasons == {"clock_reset": 100} and not own.behind for own in results[6:])
    assert not any(own.windows for own in results)
