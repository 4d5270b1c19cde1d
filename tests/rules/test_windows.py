"""The rules, explanations and rare-class alerts of a pipeline's windows."""

import numpy as np
import pytest

from stream_fmm import Model
from stream_fmm.inputs import Batch
from stream_fmm.rfm import second_opinion
from tests.pipeline.plant import pumps, running
from tests.rules.checking import meets, precision_and_coverage

OFFSETS = {"a": 0.0, "b": 2.0}


def run(pipeline, stream, start, end, state, shift=0.0):
    """Each window's features and prediction. Pump b reads higher than a leak lowers pump a."""
    samples = running(start, end, state, ord(stream))
    samples["flow"] = samples["flow"][0], samples["flow"][1] + OFFSETS[stream] + shift
    step = pipeline.ingest(stream, samples, end)
    return [window.features for window in step.ingested.windows], step.predictions


def taught():
    pipeline = pumps()
    for stream, start, end, state in (
        ("a", 0, 300, "normal"),
        ("a", 300, 340, "leak"),
        ("b", 0, 300, "normal"),
    ):
        run(pipeline, stream, start, end, state)
        pipeline.label(stream, start, end, state)
    return pipeline


@pytest.mark.parametrize("stream", "ab")
def test_rules_hold_against_each_device_s_baseline(stream):
    pipeline = taught()
    rules = pipeline.model.rules(stream=stream)
    leak = next(rule for rule in rules if rule["label"] == "leak")
    assert leak["text"].startswith("if flow mean is at most baseline - ")
    assert leak["conditions"][0]["baseline"] == pytest.approx(9 + OFFSETS[stream], abs=0.1)
    for start, state in ((400, "normal"), (500, "leak")):
        rows, predictions = run(pipeline, stream, start, start + 100, state)
        precision, coverage = precision_and_coverage(rules, rows, [own["label"] for own in predictions])
        assert (precision >= 0.95, coverage >= 0.8) == (True, True)
    why = pipeline.explain(stream, 550)["explanation"]
    assert meets(why["rule"], rows[-51])
    assert why["drivers"][0]["value"] == pytest.approx(rows[-51]["flow mean"])


def test_rule_ids_outlast_a_refit_and_a_save():
    pipeline = taught()
    before = {rule["id"]: rule["text"] for rule in pipeline.model.rules(limit=2)}
    run(pipeline, "b", 300, 340, "leak")
    pipeline.label("b", 300, 340, "leak")
    model = Model.from_bytes(pipeline.model.to_bytes())
    assert before.items() <= {rule["id"]: rule["text"] for rule in model.rules()}.items()
    assert model.rules() == pipeline.model.rules()


def test_a_window_that_fits_no_class_cites_no_rule():
    pipeline = taught()
    _, predictions = run(pipeline, "a", 400, 410, "normal", shift=30)
    assert {(own["status"], own["rule"], own["rare"]) for own in predictions} == {("unknown", None, None)}
    why = pipeline.explain("a", 405)["explanation"]
    assert why["text"].startswith("Unlike anything taught")
    assert why["drivers"][0]["sensor"] == "flow"


def test_a_fault_that_the_budget_held_back_is_named_and_rfm_catches_some(monkeypatch):
    random, model = np.random.default_rng(0), pumps().model
    names = tuple(model.setup.features)

    def windows(count, shift):
        values = np.abs(random.normal(5, 1, (count, len(names))))
        values[:, names.index("flow mean")] -= shift
        return Batch(names, values)

    model.learn(windows(2000, 0), ["normal"] * 2000)
    model.learn(windows(100, 2.5), ["leak"] * 100)
    healthy = model.predict(windows(4000, 0))
    assert (
        np.mean([own["status"] != "normal" or bool(own["rare"]) for own in healthy])
        <= 1.5 * model.false_alarms
    )
    held = [own["explanation"] for own in model.predict(windows(60, 2), explain=True)]
    held = [why for why in held if why["held_back"]]
    assert {(why["label"], why["held_back"]) for why in held} == {("normal", "leak")}
    assert all(
        "budget held" in why["text"] and why["membership"] >= why["runner_up_membership"] for why in held
    )
    assert 0 < model.fit.undecided(windows(200, 1.25), None, None).mean() < 1
    monkeypatch.setattr(second_opinion, "BUDGET_SHARE", 2)  # with one telling feature it needs a looser limit
    leaks = model.predict(windows(500, 2.5))
    assert all(own["rare"]["label"] == "leak" for own in leaks if own["status"] == "fault")
    assert {own["status"] for own in leaks if own["rare"]} == {"fault", "normal"}


def test_the_report_counts_every_labelled_window_and_the_alerts_as_issued():
    pipeline = taught()
    alerts = [own["rare"] for own in run(pipeline, "a", 400, 430, "leak")[1] if own["end"] > 400]
    pipeline.label("a", 400, 420, "leak")
    pipeline.label("a", 420, 430, "normal")
    report = pipeline.imbalance()
    leak = next(own for own in report["classes"] if own["label"] == "leak")
    assert (leak["count"], leak["recent_count"], report["minority_classes"]) == (60, 60, ["leak"])
    hits = sum(map(bool, alerts[:20]))
    assert (leak["alerts"], leak["recall"]) == (sum(map(bool, alerts)), hits / 20)
    assert leak["precision"] == hits / leak["alerts"] < 0.75
