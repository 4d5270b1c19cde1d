"""Kinds and periods from samples, in a recording and as a live feed sends them."""

import numpy as np
import pytest

from stream_fmm import LimitError, Model, Pipeline, Sensor, archive
from stream_fmm.align import TimeScaleAligner
from stream_fmm.sensors import agreed, infer_sensors

EPOCH = 1_700_000_000
RANDOM = np.random.default_rng(0)
STEPS = np.arange(400)
MINUTES = EPOCH + 60.0 * STEPS
NOISE = RANDOM.normal(size=400)
TOTAL = np.cumsum(RANDOM.uniform(0, 2, 400))
RUNNING = STEPS % 100 < 40


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("flow", NOISE, "level"),
        ("door", STEPS // 50 % 2, "level"),
        ("setpoint", np.full(400, 5), "level"),
        ("oven (°C)", TOTAL, "level"),
        ("Total power", np.full(400, 5), "level"),
        ("people count", STEPS % 7 // 2 + 3, "level"),
        ("power", np.where(RUNNING, 350 + 3 * NOISE, 0), "level"),
        ("valve angle (deg)", 45 + NOISE, "level"),
        ("motor direction", np.sign(NOISE), "level"),
        ("flow", ["unavailable", *NOISE[1:]], "level"),
        ("meter", TOTAL, "counter"),
        ("ENERGY.Total", np.append(TOTAL[:300], TOTAL[:100]), "counter"),
        ("grid_kwh", np.full(400, 5), "counter"),
        ("windDirection", 90 + NOISE, "angle"),
        ("vane", 10 * NOISE % 360, "angle"),
        ("shaft (rad)", (0.1 * STEPS + np.pi) % (2 * np.pi) - np.pi, "angle"),
        ("pump", np.where(RUNNING, "RUN", "STOP"), "state"),
        ("drive_mode", STEPS // 50 % 3, "state"),
    ],
)
def test_the_kind_of_a_sensor_that_reports_each_minute(name, values, kind):
    unit = "rad" if "(rad)" in name else None
    assert infer_sensors({name: (MINUTES, values)})[name] == Sensor(60, unit, kind)


@pytest.mark.parametrize(
    ("kept", "values", "other", "kind"),
    [
        (RUNNING, NOISE, MINUTES, "held"),
        (RUNNING | (STEPS % 100 == 70), NOISE, [], "held"),
        (RANDOM.random(400) < 0.15, NOISE, [], "held"),
        (np.diff(NOISE.round(), prepend=9) != 0, NOISE.round(), MINUTES, "held"),
        (STEPS == 7, NOISE, MINUTES, "held"),
        (RUNNING, NOISE, MINUTES[RUNNING] + 1, "level"),  # the recording has pauses
        (abs(STEPS - 200) > 60, NOISE, MINUTES, "level"),  # one outage
        (RANDOM.random(400) < 0.8, NOISE, MINUTES, "level"),  # lost packets
    ],
)
def test_reporting_on_change_is_told_from_gaps(kept, values, other, kind):
    found = infer_sensors({"x": (MINUTES[kept], values[kept]), "other": (other, NOISE[: len(other)])})
    assert found["x"].kind == kind


@pytest.mark.parametrize(
    ("period", "jitter", "digits"),
    [
        (60, 0.5, 3),
        (1 / 64, 0, 3),
        (1 / 64, 0, 6),
        (0.009583, 0, 6),
        (1 / 12_000, 0, 6),
        (1 / 25_000, 0, 9),
        (1 / 51_200, 0, 9),
    ],
)
@pytest.mark.parametrize("origin", [0, EPOCH])
def test_the_period_is_round_despite_jitter_and_coarse_times(period, jitter, digits, origin):
    times = np.round(origin + np.arange(4000) * period + np.tile(NOISE, 10) * jitter, digits)
    assert infer_sensors({"x": (times, np.tile(NOISE, 10))})["x"].period == pytest.approx(period, rel=1e-12)


def test_streams_agree_on_the_kind_that_says_most():
    streams = [{"a": Sensor(1), "b": Sensor(1)}, {"a": Sensor(2, kind="angle"), "b": Sensor(kind="held")}]
    assert agreed(streams) == {"a": Sensor(2, kind="angle"), "b": Sensor(1)}


def test_a_live_feed_declares_its_sensors_and_every_sample_counts_once():
    pipeline, windows = Pipeline(Model("auto")), []
    for second in range(400):
        now = float(EPOCH + second)
        samples = {"flow": (now, NOISE[second])}
        samples |= (
            {"heat": (now, 60 + NOISE[second]), "energy (kWh)": (now, TOTAL[second])}
            if second % 20 == 0
            else {}
        )
        samples |= {"mode": (now, "RUN" if second < 300 else "STOP")} if second % 300 == 0 else {}
        step = pipeline.ingest("a", samples)
        assert (step.ingested.accepted, step.ingested.reasons) == (len(samples), {})
        windows += step.predictions
        stream = pipeline.stream("a")
        stream._aligner = type(stream).from_state(archive.loads(archive.dumps(stream.state())))._aligner
    assert pipeline.model.sensors == {
        "flow": Sensor(1),
        "heat": Sensor(20),
        "energy (kWh)": Sensor(20, kind="counter"),
        "mode": Sensor(kind="state", states=("RUN", "STOP")),
    }
    assert [window["end"] - EPOCH for window in windows] == list(range(10, 381, 10))
    assert not any(window["missing"] for window in windows)


def test_a_first_upload_has_all_its_sensors_in_its_first_window():
    samples = {"flow": (MINUTES, NOISE), "valve": ([EPOCH], [40]), "mode": (MINUTES[::200], ["a", "b"])}
    first = TimeScaleAligner("auto").ingest(samples).windows[0]
    assert first.intervals.keys() == samples.keys()


def test_a_refused_call_declares_nothing():
    aligner = TimeScaleAligner("auto")
    aligner.ingest({"flow": (MINUTES[:2], NOISE[:2])})
    before = archive.dumps(aligner.state())
    with pytest.raises(LimitError):
        aligner.ingest({"flow": (MINUTES[2:], NOISE[2:])}, max_windows=5)
    assert archive.dumps(aligner.state()) == before


def test_streams_share_what_either_has_shown():
    pipeline = Pipeline(Model("auto", 60))
    pipeline.ingest("a", {"flow": (MINUTES[:2], NOISE[:2])})
    pipeline.ingest("b", {"heat": (MINUTES, NOISE), "flow": (MINUTES, NOISE)})
    step = pipeline.ingest("a", {"flow": (MINUTES[2:3], NOISE[2:3])}, MINUTES[3])
    assert step.ingested.windows.lows[:, 1].tolist() == NOISE[:3].tolist()


def test_nothing_is_declared_from_unusable_samples():
    aligner = TimeScaleAligner("auto")
    result = aligner.ingest({"flow": (1000 * MINUTES, NOISE), "heat": (MINUTES[:2], [None, None])}, EPOCH)
    assert (result.reasons, aligner.periods) == ({"time_unit": 400, "not_finite": 2}, {})


def test_a_sensor_that_is_heard_twice_while_its_stream_goes_on_is_held():
    aligner = TimeScaleAligner("auto")
    aligner.add("flow", MINUTES, NOISE)
    for time in MINUTES[::200]:
        aligner.add("setpoint", time, time % 7)
    assert aligner.setup.sensors["setpoint"] == Sensor(kind="held")
