import pytest

from stream_fmm import ImbalanceDetector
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
