import numpy as np
import pytest

from stream_fmm import ImbalanceDetector
from stream_fmm.health import FALSE_ALARMS
from stream_fmm.rows import RowLearner
from tests.streams import pump_windows, teach


def test_an_empty_report():
    detector = ImbalanceDetector()
    assert (detector.report()["classes"], detector.report()["imbalance_ratio"]) == ([], None)
    assert detector.alert_one({"a": 1}) is None


def test_the_report_tells_overall_from_recent():
    report = teach(ImbalanceDetector(), wear=40, normal=1140, leak=20).report()
    assert (report["total"], report["imbalance_ratio"], report["recent_imbalance_ratio"]) == (1200, 57, 49)
    assert report["minority_classes"] == ["wear", "leak"]
    wear, _, leak = report["classes"]
    assert (wear["count"], wear["recent_count"]) == (40, 0)
    assert (leak["share"], leak["recent_share"]) == pytest.approx((20 / 1200, 0.02))
    assert leak["recall"] > 0.9


def test_recall_is_tested_before_training():
    detector = teach(ImbalanceDetector(), normal=100, leak=1)
    assert detector.report()["classes"][1]["recall"] is None
    detector.learn_one(pump_windows("normal", 1, seed=5)[0], "leak")
    assert detector.report()["classes"][1]["recall"] == 0


def test_only_a_minority_class_raises_an_alert():
    detector = teach(ImbalanceDetector(), normal=100, wear=80, leak=20)
    alerts = [detector.alert_one(pump_windows(state, 1, seed=9)[0]) for state in ("normal", "wear", "leak")]
    assert alerts == [None, None, {"label": "leak", "share": 0.1}]


def test_forgotten_rows_leave_the_report():
    detector = teach(ImbalanceDetector(), normal=100, leak=10)
    before = detector.report()
    detector.learn_many(pump_windows("normal", 30, seed=5), ["leak"] * 30, ids=range(1, 31))
    detector.forget(range(1, 31), ["leak"] * 30)
    assert detector.report() == before


def test_a_model_catches_rare_rows_within_its_budget_and_reports_the_alerts_that_it_issued():
    random, learner = np.random.default_rng(0), RowLearner()
    rare = random.random(4000) < 0.05
    rows = [dict(enumerate(row)) for row in (random.normal(size=(4000, 2)) + 1.8 * rare[:, None]).tolist()]
    named, alerted = np.zeros((2, 4000), bool)
    for step, (row, label) in enumerate(zip(rows, rare.tolist(), strict=True)):
        (prediction,) = learner.predict([row])
        named[step], alerted[step] = (
            bool(prediction["label"]),
            bool(prediction["rare"] and prediction["rare"]["label"]),
        )
        assert learner.learn([row], [label]) == [prediction["label"]]
    caught = alerted & ~named
    assert caught[~rare].mean() <= FALSE_ALARMS
    assert caught[rare].mean() >= 0.02
    entry = next(own for own in learner.detector.report()["classes"] if own["label"])
    assert (entry["alerts"], entry["caught"]) == (alerted.sum(), caught[rare].sum())
    assert (entry["precision"], entry["recall"]) == (rare[alerted].mean(), alerted[rare][1:].mean())
    assert RowLearner.from_state(learner.state()).predict(rows) == learner.predict(rows)


def test_the_report_names_classes_that_need_examples_or_are_confused():
    detector = teach(ImbalanceDetector(), normal=300, leak=60, wear=5)
    detector.learn_many(pump_windows("leak", 60, seed=3), ["seep", "leak"] * 30)
    report = detector.report()
    assert {"wear", "seep"} <= set(report["needs_examples"]) <= {"wear", "seep", "leak"}
    assert {frozenset((own["label"], own["taken_for"])) for own in report["confused"]} == {
        frozenset(("seep", "leak"))
    }
    detector.rename_class("seep", "leak")
    assert detector.report()["confused"] == []
