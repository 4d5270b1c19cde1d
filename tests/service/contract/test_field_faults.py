"""Faults of real sensors: good samples are kept, bad ones are counted, and later predictions are right."""

import json
import math
import time

import pytest

from tests.service.rig import Rig, ok, readings
from tests.service.waiting import eventually

NOW = 1_700_000_000


@pytest.fixture
def running(rig):
    """A taught model whose stream has run for 20 seconds."""
    rig.teach().post(readings(NOW, NOW + 20))
    return rig


def post(rig, sensors, **more):
    """Python's own encoder writes NaN and Infinity, as many devices do."""
    return ok(rig.http.post(f"{rig.stream()}/samples", content=json.dumps({"sensors": sensors, **more})))


def assert_carries_on(rig, start=NOW + 30):
    predictions = rig.send(start, start + 10, "leak")
    assert [(p["end"], p["label"]) for p in predictions[-5:]] == [
        (start + t, "leak") for t in (2, 4, 6, 8, 10)
    ]


@pytest.mark.parametrize(
    ("t", "v", "outcome", "reason"),
    [
        (NOW + 25.05, math.nan, "rejected", "not_finite"),
        (NOW + 25.05, -math.inf, "rejected", "not_finite"),
        (NOW + 25.05, None, "rejected", "not_finite"),
        (NOW + 25.05, "NaN", "rejected", "not_finite"),
        (NOW + 25.05, 1e300, "rejected", "absurd_value"),
        (None, 9, "rejected", "bad_time"),
        (math.inf, 9, "rejected", "bad_time"),
        (NOW + 25, 9, "rejected", "conflict"),
        (NOW + 3, 9, "rejected", "conflict"),
        (7, 9, "late", "clock_reset"),
        (NOW + 1e6, 9, "rejected", "wild_time"),
        (4e9, 9, "rejected", "future_time"),
        ((NOW + 25) * 1000, 9, "rejected", "time_unit"),
    ],
)
def test_one_bad_sample_costs_the_good_ones_nothing(running, t, v, outcome, reason):
    sensors = readings(NOW + 20, NOW + 30)
    sensors["flow"]["t"].insert(60, t)
    sensors["flow"]["v"].insert(60, v)
    reply = post(running, sensors)
    assert (reply["accepted"], reply[outcome], reply["reasons"]) == (110, 1, {reason: 1})
    assert [(p["end"] - NOW, p["label"]) for p in reply["predictions"]] == [
        (t, "normal") for t in range(20, 30, 2)
    ]
    health = running.get_stream()["sensors"]["flow"]
    assert (health[outcome], health["reasons"]) == (1, {reason: 1})
    assert_carries_on(running)


def test_a_lone_wild_timestamp_closes_no_window(running):
    reply = post(running, {"flow": {"t": [NOW + 1e6], "v": [9]}})
    assert (reply["accepted"], reply["predictions"]) == (0, [])
    assert_carries_on(running, NOW + 20)


@pytest.mark.parametrize("complete_until", [NOW * 1000, 4e9, math.nan, math.inf])
def test_a_wild_complete_until_is_ignored(running, complete_until):
    reply = post(running, {}, complete_until=complete_until)
    assert (reply["reasons"], reply["predictions"]) == ({"wild_complete_until": 1}, [])
    assert_carries_on(running, NOW + 20)


def test_a_long_pause_is_accepted_and_makes_no_windows(running):
    running.send(NOW + 86_400, NOW + 86_410)
    assert_carries_on(running, NOW + 86_410)
    assert running.get_stream()["windows"] == 20


def test_a_clock_that_resets_for_good_is_followed_and_finds_its_labels(running):
    running.label(0, 1000, "jam")
    running.post(readings(NOW + 20, NOW + 30))
    replies = [post(running, readings(start, start + 20, "jam")) for start in range(0, 200, 20)]
    assert (replies[0]["reasons"], replies[-1]["accepted"]) == ({"clock_reset": 220}, 220)
    followed = [p for reply in replies for p in reply["predictions"] if p["end"] < NOW]
    assert running.class_counts()["jam"] == len(followed) > 0
    assert running.get_stream("/predictions", end=1000)["predictions"] == followed


def test_a_misspelt_sensor_gets_a_suggestion(running):
    reply = post(running, readings(NOW + 20, NOW + 30) | {"Flwo": {"t0": NOW + 20, "v": [1, 2]}})
    assert (reply["accepted"], reply["reasons"]) == (110, {"unknown_sensor": 2})
    assert "did you mean 'flow'" in reply["messages"][0]
    assert_carries_on(running)


@pytest.mark.parametrize(("step", "status"), [(0.01, "fast"), (1, "slow")])
def test_a_sensor_far_from_its_declared_rate_is_used_and_reported(rig, step, status):
    times = [n * step for n in range(round(200 / step))]
    flow = {"t": times, "v": [9 + math.sin(n) / 9 for n in range(len(times))]}
    reply = rig.post(readings(0, 200) | {"flow": flow}, complete_until=200)
    assert (reply["rejected"], len(reply["predictions"])) == (0, 100)
    health = rig.get_stream()["sensors"]["flow"]
    assert (health["status"], health["rate"]) == (status, pytest.approx(1 / step))


def test_a_dead_sensor_holds_windows_back_only_for_max_wait_and_may_return(http, model):
    rig = Rig(http, model).create(max_wait=0.5).teach()
    rig.post(readings(0, 10))
    second = iter(range(10, 10_000))

    def flow_alone():
        start = next(second)
        rig.post(readings(start, start + 1, sensors=["flow"]))
        stream = rig.get_stream()
        return stream["prediction"]["missing"] == ["heat"] and "heat" in stream["silent"] and stream

    stream = eventually(flow_alone)
    assert (stream["prediction"]["label"], stream["sensors"]["heat"]["status"]) == ("normal", "missing")
    assert_carries_on(rig, next(second) // 2 * 2 + 2)
    assert (rig.get_stream()["prediction"]["missing"], rig.get_stream()["silent"]) == ([], [])
    alarms = [alarm["active"] for alarm in rig.get("/alarms")["alarms"] if alarm["sensor"] == "heat"]
    assert alarms == [False]


def test_timers_are_off_for_a_stream_that_sends_complete_until(http, model):
    rig = Rig(http, model).create(max_wait=0.1)
    rig.send(0, 10, stream="completing")
    for stream in ("completing", "plain"):
        rig.post(readings(10, 21, sensors=["flow"]), stream)
    eventually(lambda: rig.get_stream("", "plain")["windows"] == 5)
    time.sleep(0.3)
    stream = rig.get_stream("", "completing")
    assert (stream["windows"], stream["silent"]) == (5, [])
