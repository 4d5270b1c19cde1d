import math

import numpy as np
import pytest

from stream_fmm import Model, Pipeline, Sensor
from stream_fmm.history import MemoryHistory
from tests.pipeline.plant import labels, pumps, running, send, teach


def stored(pipeline):
    parts = list(pipeline.history.windows(1, -math.inf, math.inf))
    return np.concatenate([part.ends for part in parts]), np.vstack([part.batch.values for part in parts])


@pytest.mark.parametrize("hop", [2, 1])
def test_a_gap_that_is_filled_later_gives_the_windows_of_an_unbroken_run(hop):
    late, whole = pumps(2, hop), pumps(2, hop)
    for start in 0, 40, 80:
        send(whole, "a", start, start + 40)
    send(late, "a", 0, 40)
    send(late, "a", 80, 120)
    ingested = late.ingest("a", running(40, 80, seed=ord("a"))).ingested
    assert (ingested.accepted, ingested.late, ingested.reasons) == (440, 0, {"backfilled": 440})
    for ours, theirs in zip(stored(late), stored(whole), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_old_data_teaches_and_raises_no_alarm():
    pipeline = pumps()
    teach(pipeline, "a", 0, 100, "normal")
    teach(pipeline, "a", 100, 120, "leak")
    send(pipeline, "a", 200, 220)
    pipeline.label("a", 150, 160, "leak")
    step = pipeline.ingest("a", running(150, 180, "leak"))
    assert (set(labels(step)), len(step.predictions), step.alarms) == ({"leak"}, 30, [])
    assert pipeline.label("a", 160, 180, "leak").windows == 20
    assert pipeline.model.counts()["leak"] == 50


def test_a_late_sensor_completes_windows_and_their_answers_stand():
    pipeline, samples = pumps(), running(0, 20)
    first = pipeline.ingest("a", {"flow": samples["flow"]}, 20).predictions
    assert pipeline.ingest("a", {"heat": samples["heat"]}).predictions == []
    parts = list(pipeline.history.windows(1, 0, 20))
    assert [answer for part in parts for answer in part.predictions] == first
    assert [part.lows[0, 1] for part in parts] == samples["heat"][1].tolist()


def test_old_samples_that_are_kept_already_are_repeats_or_conflicts():
    pipeline, times = pumps(), np.array([1.0, 2.3, 3.1, 4.9])
    pipeline.ingest("a", {"heat": (times, np.ones(4))}, 10)
    ingested = pipeline.ingest("a", {"heat": (times[1:3], np.array([1.0, 2.0]))}).ingested
    assert (ingested.accepted, ingested.duplicates, ingested.rejected, ingested.late) == (0, 1, 1, 0)


def test_a_sensors_health_counts_old_samples_as_the_reply_did():
    pipeline, samples = pumps(), running(0, 100)
    pipeline.ingest("a", samples)
    ingested = pipeline.ingest("a", {"heat": ([1, 2, 2.5], [samples["heat"][1][1], 0, 60])}).ingested
    health = pipeline.stream("a").aligner(pipeline.model.setup).health()["heat"]
    assert health["reasons"] == ingested.reasons == {"duplicate": 1, "conflict": 1, "backfilled": 1}
    assert [health[count] for count in ("accepted", "duplicates", "rejected", "late")] == [101, 1, 1, 0]
    assert ["another value" in message for message in ingested.messages] == [True, False]


def test_a_window_whose_samples_are_gone_is_not_measured_from_a_late_one_alone():
    pipeline = pumps(history=MemoryHistory(samples=False))
    send(pipeline, "a", 0, 20)
    before = stored(pipeline)[1]
    pipeline.ingest("a", {"flow": ([5.05], [99.0])})
    np.testing.assert_array_equal(stored(pipeline)[1], before)


@pytest.mark.parametrize("paced", [False, True])
@pytest.mark.parametrize("posts", [1, 3])
def test_held_sensors_that_are_uploaded_afterwards_stand_until_they_change(paced, posts):
    sensors = {"power": Sensor(kind="held"), "mode": Sensor(kind="state", states=("RUN", "STOP"))}
    sensors |= {"flow": Sensor(1.0), "heat": Sensor(1.0)} if paced else {"door": Sensor(kind="held")}
    seconds, changes = np.arange(3000.0), np.array([0, 7, 400.5, 1700, 1701, 2500])
    first = {"flow": (seconds, np.sin(seconds))} if paced else {"door": ([0, 2990], [0, 1])}
    rest = {"power": (changes, changes % 9), "mode": (changes + 1, np.array(["RUN", "STOP"] * 3))}
    rest |= {"heat": (seconds, np.cos(seconds))} if paced else {}
    late, whole = (Pipeline(Model(sensors, 4, 2)) for _ in range(2))
    whole.ingest("a", first | rest, 3000)
    late.ingest("a", first, 3000)
    for post in range(posts):
        part = {name: [np.array_split(own, posts)[post] for own in both] for name, both in rest.items()}
        for reason in "backfilled", "duplicate":
            assert late.ingest("a", part).ingested.reasons == {reason: sum(len(t) for t, _ in part.values())}
    for ours, theirs in zip(stored(late), stored(whole), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
