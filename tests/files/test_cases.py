"""Files in the forms that loggers, historians and labelling tools write. `cases.toml` has the right results."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.cli.running import invoke

FOLDER = Path(__file__).with_name("cases")
CASES = tomllib.loads((FOLDER / "cases.toml").read_text("utf-8"))


def having(field):
    return pytest.mark.parametrize(
        "case", [pytest.param(c, id=name) for name, c in CASES.items() if field in c]
    )


def inspect(case):
    return invoke("inspect", FOLDER / case["file"], *case.get("args", ()), "--json")


@having("samples")
def test_the_samples(case):
    found = inspect(case)
    sensors, [stream] = found["sensors"].values(), found["streams"].values()
    assert (len(sensors), found["samples"]) == (case["sensors"], case["samples"])
    assert (min(own["low"] for own in sensors), max(own["high"] for own in sensors)) == (
        case["low"],
        case["high"],
    )
    times = pytest.approx((case["first"], case["last"]), abs=case.get("time_tolerance", 0.001), rel=0)
    assert (stream["first"], stream["last"]) == times


@having("message")
def test_the_remark(case):
    found = inspect(case)
    assert case["message"] in json.dumps([found["inferred"], found["left_out"]])


@having("min_recall")
def test_the_recall(case):
    recall = invoke("evaluate", FOLDER / case["file"], "--labels", FOLDER / case["labels"], "--json")[
        "recall"
    ]
    assert len(recall) == case["classes"]
    assert min(recall.values()) >= case["min_recall"]
