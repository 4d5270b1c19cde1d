"""The rules and explanations of a classifier of plain rows."""

import json
import re

import numpy as np
import pytest
from river import datasets

from stream_fmm import FPRFMMClassifier
from stream_fmm.rules import wording
from tests.rules.checking import meets, precision_and_coverage
from tests.streams import blobs, pump_windows, teach


@pytest.fixture(scope="module")
def pump():
    return teach(FPRFMMClassifier(), normal=200, leak=30, wear=30)


@pytest.fixture(scope="module")
def segments():
    """A model of a real table, and the rows that it has not seen."""
    rows, labels = zip(*datasets.ImageSegments(), strict=True)
    model = FPRFMMClassifier()
    model.learn_many(rows[:1600], labels[:1600])
    return model, rows[1600:]


def test_fresh_rows_that_meet_a_rule_get_its_class_and_most_meet_one(segments):
    model, fresh = segments
    precision, coverage = precision_and_coverage(model.rules, fresh, model.predict_many(fresh))
    assert precision >= 0.95
    assert coverage >= 0.8
    assert max(len(rule["conditions"]) for rule in model.rules) <= 6
    json.dumps(model.rules, allow_nan=False)


def test_a_rule_s_figures_hold_on_fresh_rows(segments):
    model, fresh = segments
    labels = np.array(model.predict_many(fresh))
    for rule in model.rules[:7]:
        met, own = np.array([meets(rule, row) for row in fresh]), labels == rule["label"]
        assert rule["precision"] == pytest.approx(own[met].mean(), abs=0.05)
        assert rule["coverage"] == pytest.approx(met[own].mean(), abs=0.15)


def test_an_explanation_never_contradicts_its_answer(segments):
    model, fresh = segments
    rules, uncovered = {rule["id"]: rule for rule in model.rules}, 0
    for row, answer in zip(fresh[:300], model.answer_rows(fresh[:300], explain=True), strict=True):
        why = answer["explanation"]
        assert why["label"] == answer["label"] != why["runner_up_label"]
        assert why["membership"] >= why["runner_up_membership"]
        assert why["rule"] == rules.get(answer["rule"])
        met = [rule for rule in rules.values() if rule["label"] == answer["label"] and meets(rule, row)]
        assert why["rule"] in (met or [None])
        assert ("No rule covers it" in why["text"]) == (not met)
        assert why["drivers"]
        uncovered += not met
    assert uncovered


def test_a_rule_keeps_its_id_through_refits_and_an_id_means_one_rule():
    model, meanings = FPRFMMClassifier(), []
    for seed in range(2):
        model.learn_many(*blobs(1200, seed=seed))
        meanings.append({rule["id"]: (rule["label"], rule["conditions"]) for rule in model.rules})
    before, after = meanings
    assert len(before.keys() & after.keys()) >= 0.7 * len(before)
    assert all(after[kept] == before[kept] for kept in before.keys() & after.keys())


def test_a_rule_that_is_no_longer_true_goes():
    values, labels = blobs(600, classes=2)
    model = FPRFMMClassifier(memory=100)
    model.learn_many(values, labels)
    before = {rule["id"] for rule in model.rules}
    model.learn_many(np.tile(values, (8, 1)), np.tile(1 - labels, 8))
    assert before.isdisjoint(rule["id"] for rule in model.rules)


def test_learning_saving_and_plain_predictions_make_no_rules():
    model = FPRFMMClassifier()
    model.learn_many(*blobs(100))
    model.predict_one({0: 1.0})
    saved = model.to_bytes()
    assert model.rules_due
    assert model.answer_rows([{0: 1.0}]) == FPRFMMClassifier.from_bytes(saved).answer_rows([{0: 1.0}])
    assert not model.rules_due


def test_rules_lead_with_each_class_and_its_telling_sensor(pump):
    normal, leak, wear = pump.read_rules({"flow": "l/min"}, limit=3)
    assert [rule["label"] for rule in (normal, leak, wear)] == ["normal", "leak", "wear"]
    assert [rule["conditions"][0]["sensor"] for rule in (leak, wear)] == ["flow", "vibration"]
    assert re.match(r"if flow mean is at most 8\.\d+ l/min", leak["text"])
    assert leak["conditions"][0]["low"] is None
    assert (leak["support"], leak["hit_rate"]) == (30, 1)
    assert 0.9 <= leak["coverage"] <= 1


def test_an_explanation_reads_in_the_sensors_units(pump):
    why = pump.explain_one(pump_windows("leak", 1, seed=9)[0], units={"flow": "l/min"})
    assert re.fullmatch(r"flow mean [78]\.\d+ l/min; normal is 8\.9\d* to 9\.2\d*", why["drivers"][0]["text"])
    assert why["drivers"][0]["text"] in why["text"]
    assert why["rule"]["text"] in why["text"]


@pytest.mark.parametrize(
    ("state", "sensor"), [("leak", "flow"), ("wear", "vibration"), ("surge", "pressure")]
)
def test_the_sensor_that_changed_is_the_first_driver(pump, state, sensor):
    drivers = [pump.explain_one(row)["drivers"][0] for row in pump_windows(state, 20, seed=9)]
    assert {driver["sensor"] for driver in drivers} == {sensor}


def test_a_missing_sensor_is_named_and_meets_no_condition(pump):
    row = {name: x for name, x in pump_windows("leak", 1)[0].items() if not name.startswith("flow")}
    why = pump.explain_one(row)
    assert why["missing"] == ["flow"]
    assert "flow" not in [c["sensor"] for c in (why["rule"] or {"conditions": []})["conditions"]]


def test_nothing_learned_is_explained_too():
    assert (FPRFMMClassifier().explain_one({"a": 1})["rule"], FPRFMMClassifier().rules) == (None, [])


def test_a_large_offset_loses_no_precision():
    random, model = np.random.default_rng(0), FPRFMMClassifier()
    labels = random.integers(2, size=400)
    rows = [{"p": 1e7 + 0.012 * label - 0.006 + random.normal(0, 0.001)} for label in labels]
    model.learn_many(rows[:200], labels[:200])
    assert model.predict_many(rows[200:]) == labels[200:].tolist()
    assert precision_and_coverage(model.rules, rows[200:], labels[200:]) == (1, 1)
    assert re.search(r"(9999999\.99|10000000)", model.rules[0]["text"])
    assert model.answer_rows([{"p": 1e7 + 1}])[0]["novel"]


@pytest.mark.parametrize(
    ("low", "high", "relation", "text"),
    [
        (101_325.2, 101_326, None, "101325.2 to 101326 Pa"),
        (-np.inf, -0.5, "offset", "at most baseline - 0.5 Pa"),
        (1.5, np.inf, "ratio", "at least 1.5 × baseline"),
    ],
)
def test_bounds_are_worded(low, high, relation, text):
    assert wording.bounds(low, high, "Pa", relation) == text
