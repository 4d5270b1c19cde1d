"""Rules and explanations, in the sensors' own names and units."""

import re

import numpy as np
import pytest

from stream_fmm import FPRFMMClassifier
from stream_fmm.fmm import wording
from tests.streams import blobs, pump_windows, teach


@pytest.fixture(scope="module")
def model():
    return teach(FPRFMMClassifier(), normal=200, leak=30, wear=30)


def test_an_explanation_reads_in_the_sensors_units(model):
    why = model.explain_one(pump_windows("leak", 1, seed=9)[0], units={"flow": "l/min"})
    pattern = (
        r"flow mean [78]\.\d+ l/min; this rule has seen 7\.\d+ to [78]\.\d+; normal is 8\.9\d* to 9\.2\d*"
    )
    assert re.fullmatch(pattern, why["drivers"][0]["text"])
    assert why["drivers"][0]["text"] in why["text"]


@pytest.mark.parametrize(
    ("state", "sensor"), [("leak", "flow"), ("wear", "vibration"), ("surge", "pressure")]
)
def test_the_sensor_that_changed_is_the_first_driver(model, state, sensor):
    assert {model.explain_one(row)["drivers"][0]["sensor"] for row in pump_windows(state, 20, seed=9)} == {
        sensor
    }


def test_the_rule_shown_is_the_one_that_decided():
    model = FPRFMMClassifier()
    model.learn_many(*blobs(600, apart=1))
    rules = {rule["id"]: rule for rule in model.rules}
    for values in blobs(40, apart=1, seed=1)[0].tolist():
        row = dict(enumerate(values))
        (answer,), why = model.answer_rows([row]), model.explain_one(row)
        ranking = sorted(answer["probabilities"], key=answer["probabilities"].get, reverse=True)
        assert why["rule"] == rules[answer["rule"]]
        assert [why["rule"]["label"], why["runner_up"]["label"]] == ranking[:2]


def test_a_missing_sensor_is_named(model):
    row = {name: x for name, x in pump_windows("leak", 1)[0].items() if not name.startswith("pressure")}
    assert model.explain_one(row)["missing"] == ["pressure"]


def test_rules_lead_with_each_class_and_its_telling_sensor(model):
    normal, leak, wear = model.rules[:3]
    assert [rule["label"] for rule in (normal, leak, wear)] == ["normal", "leak", "wear"]
    assert [rule["conditions"][0]["sensor"] for rule in (leak, wear)] == ["flow", "vibration"]
    assert 7.6 < leak["conditions"][0]["low"] <= leak["conditions"][0]["high"] < 8.2
    assert sum(rule["support"] for rule in model.rules if rule["label"] == "leak") == 30
    assert all(0 < rule["confidence_factor"] <= 1 for rule in model.rules)
    assert np.all(np.diff([rule["support"] for rule in model.rules if rule["label"] == "normal"]) <= 0)


def test_nothing_learned_is_explained_too():
    assert FPRFMMClassifier().explain_one({"a": 1})["rule"] is None


def test_close_values_get_the_digits_that_tell_them_apart():
    condition = {"feature": "p mean", "unit": "Pa", "low": 101_325.21, "high": 101_326.84}
    assert wording.rule([condition], "ok") == "if p mean is 101325 to 101327 Pa then ok"
