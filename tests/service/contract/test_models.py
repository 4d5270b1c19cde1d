import pytest

from stream_fmm import Model, Sensor
from tests.service.rig import SETUP, Rig, ok, readings, refused


def test_summary_shows_the_setup_with_its_defaults(rig):
    summary = rig.get()
    assert summary["sensors"] == {
        "flow": {"period": 0.1, "unit": "l/min", "kind": "level"},
        "heat": {"period": 1, "unit": None, "kind": "level"},
    }
    assert (summary["window"], summary["hop"]) == (2, 2)
    assert (summary["learned"], summary["classes"], summary["rules"]) == (0, [], 0)
    assert summary in ok(rig.http.get("/v1/models"))["models"]


def test_the_same_body_again_is_harmless(rig):
    before = rig.teach().everything()
    assert rig.create().everything() == before


def test_the_healthy_classes_and_the_budget_change_alone_and_at_once(rig):
    before = rig.teach().get()
    assert rig.send(0, 2, "leak")[0]["status"] == "fault"
    change = {"normal": ["normal", "leak"], "false_alarms": 0.1}
    after = ok(rig.http.put(rig.path, json=change))
    assert after == before | change | {name: after[name] for name in ("streams", "rules", "theta")}
    assert rig.send(2, 4, "leak")[0]["status"] == "normal"


def test_auto_takes_sensors_from_the_samples_and_finds_earlier_labels(http, model):
    rig = Rig(http, model).create({"sensors": "auto"})
    rig.label(0, 10, "normal")
    rig.post(readings(0, 20) | {"mode": {"t": [0, 7], "v": ["idle", "run"]}})
    rig.send(20, 30)
    summary = rig.get()
    assert [summary["sensors"][name]["period"] for name in ("flow", "heat")] == pytest.approx([0.1, 1])
    assert (summary["sensors"]["mode"]["kind"], summary["learned"]) == ("state", 10 / summary["hop"])
    assert rig.create({"sensors": "auto"}).get() == summary
    assert rig.get_stream("/samples", sensor="mode")["sensors"] == {
        "mode": {"t": [0, 7], "v": ["idle", "run"]}
    }


def test_adding_a_sensor_keeps_what_was_learned(rig):
    rig.teach().send(0, 10)
    rig.create(sensors=SETUP["sensors"] | {"oil": {"period": 1}})
    assert rig.get()["learned"] == 60
    reply = rig.post(readings(10, 20, "leak", ("flow", "heat", "oil")), complete_until=20)
    assert [(p["label"], p["missing"]) for p in reply["predictions"]] == [("leak", [])] * 5
    assert rig.label(0, 10, "normal")["windows"] == 5
    oil = rig.get_stream("/timeline")["sensors"]["oil"]["low"]
    assert [value is None for value in oil] == [True] * 5 + [False] * 5


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (SETUP | {"window": 4}, "window"),
        (SETUP | {"hop": 1}, "hop"),
        ({"sensors": SETUP["sensors"] | {"heat": {"period": 2}}}, "sensors.heat.period"),
        ({"sensors": SETUP["sensors"] | {"flow": {"period": 0.1, "unit": "m3/h"}}}, "sensors.flow.unit"),
        ({"sensors": {"heat": {"period": 1}}}, "'flow'"),
        ({"sensors": SETUP["sensors"] | {"heat": {"kind": "counter"}}}, "sensors.heat.kind"),
    ],
)
def test_a_conflicting_body_changes_nothing(rig, body, field):
    before = rig.get()
    assert field in refused(rig.http.put(rig.path, json=body), 409)
    assert rig.get() == before


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"sensors": {"flow": {"period": 0}}}, "sensors.flow.period"),
        ({"sensors": {"flow": {"period": 1e-12}}}, "period"),
        ({"sensors": {"flow": {}}}, "sensors.flow"),
        ({"false_alarms": 2}, "false_alarms"),
        (SETUP | {"windows": 2}, "windows"),
        (SETUP | {"window": 1e9, "hop": 0.001}, "hop"),
        ({"sensors": {f"s{n}": {"period": 1} for n in range(513)}}, "sensors"),
        ({"sensors": {f"s{n}": {"period": 0.01} for n in range(500)}, "window": 1}, "features"),
    ],
)
def test_a_bad_body_makes_no_model(http, model, body, field):
    assert field in refused(http.put(f"/v1/models/{model}", json=body), 422)
    refused(http.get(f"/v1/models/{model}"), 404)
    assert model not in [summary["name"] for summary in ok(http.get("/v1/models"))["models"]]


def test_a_model_for_rows_has_no_streams_until_it_gains_sensors(http, model):
    rig = Rig(http, model).create({})
    assert "sensors" in refused(http.post(f"{rig.stream()}/samples", json={"sensors": {}}), 409)
    assert len(rig.create().send(0, 4)) == 2


def test_a_deleted_model_is_gone_and_its_name_starts_afresh(rig):
    ok(rig.teach().http.delete(rig.path))
    refused(rig.http.get(rig.path), 404)
    refused(rig.http.post(f"{rig.stream()}/samples", json={"sensors": {}}), 404)
    assert (rig.create().get()["learned"], rig.get()["streams"], rig.get("/alarms")["alarms"]) == (0, 0, [])


@pytest.mark.parametrize(
    "name",
    [
        "pump 7",
        "a/b/samples",
        "../../etc",
        "..",
        "50%25 +?#",
        "насос 泵 🛠",
        "x'); DROP TABLE models;--",
        "a\0\nb",
    ],
)
def test_names_are_free_text(http, model, name):
    rig = Rig(http, name + model).create({"sensors": {name: {"period": 1}, "$array": {"period": 1}}})
    rig.post({name: {"t0": 0, "v": [1, 2, 3]}}, name, complete_until=3)
    assert rig.label(0, 3, name, name)["windows"] == 3
    assert (rig.get()["name"], rig.get()["classes"]) == (name + model, [name])
    assert rig.get_stream("", name)["name"] == name
    assert http.get("/metrics").status_code == 200


@pytest.mark.parametrize("segment", ["%ff", "x" * 257])
def test_a_name_that_is_not_text_or_too_long_is_refused(rig, segment):
    assert "stream" in refused(
        rig.http.post(f"{rig.path}/streams/{segment}/samples", json={"sensors": {}}), 422
    )


def test_an_export_opens_in_the_library_and_predicts_alike_elsewhere(rig, model):
    exported = rig.teach().http.get(f"{rig.path}/export").content
    assert Model.from_bytes(exported).learned == 60
    copy = Rig(rig.http, f"{model} copy")
    assert ok(rig.http.post(f"{copy.path}/import", content=exported))["sensors"] == rig.get()["sensors"]
    assert copy.send(0, 10, "leak") == rig.send(0, 10, "leak")


def test_an_import_keeps_the_streams_and_their_labels_go_on_teaching(rig):
    backup = rig.teach().http.get(f"{rig.path}/export").content
    rig.send(0, 20, "jam")
    later = rig.label(0, 20, "jam")
    summary = ok(rig.http.post(f"{rig.path}/import", content=backup))
    assert (summary["learned"], summary["streams"]) == (70, 2)
    assert len(rig.get_stream("/predictions")["predictions"]) == 10
    rig.unlabel(later)
    assert rig.class_counts() == {"normal": 30, "leak": 30}
    rig.unlabel({"id": 2}, "teacher")
    assert rig.class_counts() == {"normal": 30}


def test_a_damaged_or_conflicting_import_changes_nothing(rig):
    before = rig.teach().everything()
    exported = rig.http.get(f"{rig.path}/export").content
    assert "damaged" in refused(rig.http.post(f"{rig.path}/import", content=exported[:-9]), 422)
    other = Model({"flow": Sensor(0.1)}, window=30).to_bytes()
    assert "window" in refused(rig.http.post(f"{rig.path}/import", content=other), 409)
    assert rig.everything() == before


def test_rules_and_history_follow_the_learner(rig):
    summary, rules = rig.teach().get(), rig.get("/rules")
    assert rules["total"] == len(rules["rules"]) == summary["rules"]
    assert {rule["label"] for rule in rules["rules"]} == {"normal", "leak"}
    assert rig.get("/rules", limit=1)["rules"] == rules["rules"][:1]
    points = rig.get("/history")["points"]
    assert [point["learned"] for point in points] == [30, 60, 60]
    assert (points[-1]["theta"], points[-1]["rules"]) == (summary["theta"], summary["rules"])
