"""What an engineer meets, played through the pipeline."""

from collections import Counter

import numpy as np
import pytest

from stream_fmm import Model, Pipeline, Sensor, archive
from stream_fmm.health import Provisional
from stream_fmm.inputs import Batch

LEAK = {"flow": -0.5}


class Plant:
    """Pumps with a window of a second. Each call carries on from where that pump had got to."""

    def __init__(self, **settings):
        sensors = {"flow": Sensor(0.05, "l/min"), "pressure": Sensor(0.1, "bar"), "heat": Sensor(0.25, "°C")}
        self.pipeline = Pipeline(Model(sensors, 1, **settings))
        self.clocks, self.random = Counter(), np.random.default_rng(1)

    def run(self, pump, seconds, label=None, gain=1.0, without=(), stuck=(), **changes):
        start, samples = self.clocks[pump], {}
        for name, level, noise, rate in (
            ("flow", 9, 0.15, 20),
            ("pressure", 4, 0.05, 10),
            ("heat", 60, 0.4, 4),
        ):
            times = np.arange(seconds * rate) / rate
            change = changes.get(name, 0)
            values = level + (change(times) if callable(change) else change)
            values = values + self.random.normal(0, noise, len(times)) * (name not in stuck)
            if name not in without:
                samples[name] = (start + times, gain * values)
        self.clocks[pump] += seconds
        answers = self.pipeline.ingest(pump, samples, start + seconds).predictions
        if label:
            self.pipeline.label(pump, start, start + seconds, label)
        return answers


def share(answers, status, label=None):
    return np.mean([own["status"] == status and label in (None, own["label"]) for own in answers])


def start_up(times):
    return -0.9 * (10 - times)


@pytest.fixture
def plant():
    plant = Plant()
    plant.run("a", 300, "normal")
    plant.run("a", 40, "leak", **LEAK)
    plant.run("a", 15)
    return plant


@pytest.mark.parametrize("gain", [0.98, 1.02, 1.06])
def test_a_leak_is_named_on_a_pump_that_reads_differently(plant, gain):
    plant.run("b", 100, "normal", gain)
    assert share(plant.run("b", 200, gain=gain), "normal") > 0.94
    leaking = plant.run("b", 50, gain=gain, **LEAK)
    assert share(leaking, "fault", "leak") > 0.95
    assert leaking[-1]["sensors"] == ["flow"]


@pytest.mark.parametrize("gain", [0.98, 1.02])
def test_a_pump_with_no_label_starts_on_the_fleets_baseline_and_then_has_its_own(plant, gain):
    fit, features = plant.pipeline.model.fit, plant.pipeline.model.setup.features
    assert share(plant.run("b", 100, gain=gain), "normal") > 0.9
    provisional = plant.pipeline.stream("b").provisional
    assert fit.baseline(features, "b", provisional)["source"] == "fleet"
    assert share(plant.run("b", 300, gain=gain), "normal") > 0.9
    report = fit.baseline(features, "b", provisional)
    assert report["source"] == "provisional"
    assert report["sensors"]["flow"]["low"] < 9 * gain < report["sensors"]["flow"]["high"] < 9 * gain + 0.2
    assert share(plant.run("b", 50, gain=gain, **LEAK), "fault", "leak") > 0.95


def test_a_pump_that_leaks_from_the_start_never_takes_that_for_its_baseline(plant):
    assert share(plant.run("b", 400, **LEAK), "fault", "leak") > 0.95


@pytest.mark.parametrize("moved", [-0.5, 0.15, 0.5, 2])
def test_labelling_normal_after_a_repair_moves_the_baseline(plant, moved):
    plant.run("a", 60, "normal", flow=moved)
    assert share(plant.run("a", 100, flow=moved), "normal") > 0.9
    assert share(plant.run("a", 50, flow=moved - 0.5), "fault", "leak") > 0.9


@pytest.mark.parametrize("first", [True, False])
def test_a_rare_healthy_regime_is_never_forgotten(first):
    plant = Plant()
    plant.run("a", 1 if first else 3000, "normal")
    plant.run("a", 10, "normal", flow=start_up)
    plant.run("a", 20_000, "normal")
    plant.run("a", 40, "leak", **LEAK)
    plant.run("a", 20)
    assert share(plant.run("a", 10, flow=start_up), "normal") >= 0.8
    assert share(plant.run("a", 50, **LEAK), "fault", "leak") > 0.9


def test_two_loads_are_both_healthy_and_a_fault_between_them_is_seen():
    plant = Plant()
    for load in (0, -4, 0, -4):
        plant.run("a", 80, "normal", flow=load, pressure=load / 4)
    for load in (0, -4):
        assert share(plant.run("a", 100, flow=load, pressure=load / 4), "normal") > 0.88
    assert share(plant.run("a", 30, flow=-2, pressure=-0.5), "unknown") == 1


def test_healthy_classes_keep_their_names_on_a_pump_that_has_only_one_of_them(plant):
    plant.run("a", 60, "off", flow=-9, pressure=-4)
    plant.run("b", 60, "normal", 1.02)
    assert share(plant.run("b", 40, gain=1.02, flow=-9, pressure=-4)[10:], "normal", "off") > 0.9
    assert share(plant.run("a", 60), "normal", "normal") > 0.85


@pytest.mark.parametrize("change", [{"flow": -9, "pressure": -4}, {"heat": 15}, {"flow": 1}])
def test_what_fits_no_taught_fault_is_unknown(plant, change):
    answers = plant.run("a", 30, **change)
    assert share(answers, "unknown") == 1
    assert all(own["novel"] and own["anomaly"] > 1 and own["confidence"] < 0.5 for own in answers)
    assert set(answers[-1]["sensors"]) == set(change)


@pytest.mark.parametrize(("closed", "steady"), [(0, 100), (0, 0), (200, 0)])
def test_drift_under_an_open_label_is_flagged_and_not_learned(closed, steady):
    plant = Plant()
    plant.run("a", closed or 1, "normal" if closed else None)
    plant.pipeline.label("a", closed, None, "normal")
    for _ in range(steady // 20):
        plant.run("a", 20)
    for step in range(20):
        answers = plant.run("a", 40, heat=lambda times, step=step: 2 * (step + times / 40))
        assert step < 13 or share(answers, "unknown") == 1
    assert share(plant.run("a", 600, heat=40)[-50:], "unknown") == 1
    assert answers[-1]["sensors"] == ["heat"]


def test_an_open_label_teaches_healthy_running_but_not_a_fault_under_it(plant):
    plant.pipeline.label("b", 0, None, "normal")
    plant.run("b", 100, gain=1.04)
    for _ in range(3):
        assert share(plant.run("b", 150, gain=1.04, **LEAK), "fault", "leak") > 0.9
    assert share(plant.run("b", 200, gain=1.04), "normal") > 0.88


def test_with_no_label_a_stream_learns_and_then_watches():
    plant = Plant()
    first = plant.run("a", 300)
    learning = [own for own in first if own["status"] == "learning"]
    assert learning == first[: len(learning)] and 0 < len(learning) < 300
    assert {(own["anomaly"], own["novel"]) for own in learning} == {(None, False)}
    assert share(plant.run("a", 1000), "normal") > 0.95
    leaking = plant.run("a", 30, **LEAK)
    assert share(leaking, "unknown") == 1
    assert (leaking[0]["label"], leaking[0]["sensors"]) == (None, ["flow"])
    why = plant.pipeline.explain("a", leaking[0]["end"])["explanation"]
    driver = why["drivers"][0]
    assert why["novel"] and driver["sensor"] == "flow"
    assert driver["value"] < driver["usual_low"] < driver["usual_high"]


def test_a_provisional_baseline_does_not_depend_on_how_windows_came_and_is_small():
    names = Plant().pipeline.model.setup.features
    batch = Batch(names, np.random.default_rng(0).normal(1e9, 1, (400, len(names))))
    whole, pieces = Provisional(), Provisional()
    whole.learn(batch)
    for first in range(0, 400, 7):
        pieces.learn(batch[first : first + 7])
        pieces = Provisional.from_state(archive.loads(archive.dumps(pieces.state())))
    assert archive.dumps(whole.state()) == archive.dumps(pieces.state())
    assert len(archive.dumps(whole.state())) < 40_000
    assert np.std(pieces.windows()) == pytest.approx(1, 0.1)


def test_the_budget_sets_the_share_of_healthy_windows_flagged_with_no_refit():
    plant = Plant()
    plant.run("a", 1500, "normal")
    plant.run("a", 100, "seep", flow=-0.04)
    model, shares = plant.pipeline.model, []
    fit = model.fit
    for budget in (0.005, 0.03, 0.2):
        model.false_alarms = budget
        answers = plant.run("a", 3000)
        shares.append(1 - share(answers, "normal"))
        assert budget / 4 < shares[-1] < 1.5 * budget + 0.003
        for own in answers:
            assert own["label"] == max(own["probabilities"], key=own["probabilities"].get)
            assert (own["status"] == "normal") == (own["label"] == "normal" and not own["novel"])
            assert own["anomaly"] <= 1 or own["status"] != "normal"
            assert bool(own["sensors"]) == (own["status"] != "normal")
    assert model.fit is fit


def test_two_windows_of_each_class_are_enough():
    pipeline = Pipeline(Model({"flow": Sensor(0.5), "heat": Sensor(2)}))
    flow = [9.1, 9.0, 9.2, 9.1, 8.9, 9.1, 9.0, 9.2, 7.9, 7.7, 8.0, 7.8, 7.6, 7.9, 7.8, 8.0]

    def send(pump, flow, heat):
        samples = {"flow": (np.arange(len(flow)) / 2, flow), "heat": (2.0 * np.arange(len(heat)), heat)}
        return pipeline.ingest(pump, samples, len(flow) / 2).predictions

    send("a", flow, [60, 61, 60, 61])
    pipeline.label("a", 0, 4, "normal")
    pipeline.label("a", 4, 8, "leak")
    assert share(send("b", [7.8, 7.9, 7.7, 8.0], [60]), "fault", "leak") == 1
    assert share(send("c", [9.0, 9.2, 8.9, 9.1], [61]), "normal") == 1
    assert share(send("d", [0, 0, 0, 0], [20]), "unknown") == 1


def test_a_model_with_no_healthy_class_is_a_plain_classifier():
    plant = Plant(false_alarms=0.001)
    plant.run("a", 200, "walk")
    plant.run("a", 60, "run", flow=0.12)
    assert np.mean([own["label"] == "run" for own in plant.run("a", 100, flow=0.12)]) > 0.85
    assert share(plant.run("a", 100), "fault", "walk") > 0.85
    assert share(plant.run("a", 10, heat=30), "unknown") == 1


def test_a_fault_taught_without_spectra_is_still_recognised():
    model, random = Model({"shake": Sensor(1 / 256)}, 1), np.random.default_rng(0)
    pipeline, times = Pipeline(model), np.arange(256 * 60) / 256

    def send(stream, size):
        return pipeline.ingest(stream, {"shake": (times, random.normal(0, size, len(times)))}, 60)

    for label, size in (("normal", 1), ("loose", 1.6)):
        batch = send(label, size).ingested.windows.batch
        plain = np.array([not feature.spectral for feature in batch.names])
        assert not plain.all()
        model.learn(Batch(batch.names, np.where(plain, batch.values, np.nan)), [label] * 60)
    send("a", 1)
    for _ in range(2):
        assert share(send(f"loose {_}", 1.6).predictions, "fault", "loose") > 0.9
        assert share(send(f"sound {_}", 1).predictions, "normal") > 0.9
        pipeline.label("a", 0, 60, "normal")


def test_a_missing_sensor_raises_no_flag_and_hides_no_fault(plant):
    assert share(plant.run("a", 200, without=["heat"]), "normal") > 0.92
    assert share(plant.run("a", 30, without=["heat"], **LEAK), "fault", "leak") > 0.9


def test_a_stuck_sensor_is_named(plant):
    answers = plant.run("a", 30, stuck=["pressure"])
    assert share(answers, "unknown") > 0.85
    assert answers[-1]["sensors"][0] == "pressure"


def test_sensors_that_were_constant_or_absent_in_the_baseline_do_no_harm():
    plant, dead = Plant(), {"stuck": ["heat"], "without": ["pressure"]}
    plant.run("a", 200, "normal", **dead)
    assert share(plant.run("a", 200, **dead), "normal") > 0.93
    assert share(plant.run("a", 200, stuck=["heat"], heat=0.05), "normal") > 0.9
    assert share(plant.run("a", 20, heat=10, **dead), "unknown") == 1


def test_a_saved_model_answers_as_before(plant):
    model = plant.pipeline.model
    batch = plant.pipeline.ingest("b", {"flow": (np.arange(200) / 20, np.linspace(8, 9.5, 200))}, 10)
    batch, loaded = batch.ingested.windows.batch, Model.from_bytes(model.to_bytes())
    for stream in ("a", "b"):
        assert loaded.fit.answer(batch, 0.02, stream) == model.fit.answer(batch, 0.02, stream)
