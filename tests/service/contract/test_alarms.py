import io

import polars as pl
import pytest

from tests.service.rig import ok, readings, refused
from tests.service.waiting import eventually


def alarms(rig, stream="pump", **filters):
    """Oldest first, and none that a slow test run has caused."""
    found = rig.get("/alarms", stream=stream, **filters)["alarms"][::-1]
    return [alarm for alarm in found if alarm["kind"] != "offline" or "kind" in filters]


def act(rig, alarm, action, **body):
    return rig.http.post(f"{rig.path}/alarms/{alarm['id']}/{action}", json=body or None)


@pytest.fixture
def leak(rig):
    """An active alarm, on a pump that has leaked from 20 to 40."""
    rig.teach().send(0, 20)
    rig.send(20, 40, "leak")
    [alarm] = alarms(rig)
    return alarm


def test_healthy_running_and_a_short_flicker_raise_nothing(rig):
    rig.teach().send(0, 10)
    rig.send(10, 14, "leak")
    rig.send(14, 30)
    assert alarms(rig) == []


def test_a_leak_is_one_alarm_from_its_start_to_its_end(rig, leak):
    assert (leak["kind"], leak["label"], leak["severity"], leak["active"]) == ("state", "leak", "high", True)
    assert (leak["start"], leak["end"]) == (20, None)
    assert leak["sensors"]
    rig.send(40, 60)
    [over] = alarms(rig)
    assert (over["id"], over["active"], over["end"]) == (leak["id"], False, 40)
    assert rig.get(f"/alarms/{leak['id']}") == over


def test_an_unknown_condition_names_its_sensor_and_one_call_teaches_it(rig):
    rig.send(0, 120, stream="teacher")
    rig.label(0, 120, "normal", "teacher")
    rig.send(0, 20)
    rig.post(readings(20, 60, "jam", ["flow"]) | readings(20, 60, sensors=["heat"]), complete_until=60)
    [alarm] = alarms(rig)
    assert (alarm["kind"], alarm["sensors"][0]) == ("novel", "flow")
    assert "names no class" in refused(act(rig, alarm, "label"), 422)
    labelled = ok(act(rig, alarm, "label", label="jam", note="valve 3"))
    [label] = rig.get_stream("/labels")["labels"]
    assert (label["id"], label["start"], label["end"], label["label"]) == (
        labelled["label_id"],
        20,
        60,
        "jam",
    )
    assert (labelled["acknowledged"], labelled["note"]) == (True, "valve 3")


def test_a_confirmation_can_be_corrected(rig, leak):
    ok(act(rig, leak, "label"))
    assert [label["label"] for label in rig.get_stream("/labels")["labels"]] == ["leak"]
    ok(act(rig, leak, "label", label="normal"))
    assert [label["label"] for label in rig.get_stream("/labels")["labels"]] == ["normal"]


def test_a_label_that_covers_most_of_an_alarm_acknowledges_it(rig, leak):
    rig.label(0, 26, "normal")
    rig.label(20, None, "leak")
    assert alarms(rig, pending=True) == [leak]
    label = rig.label(24, 50, "leak")
    [alarm] = alarms(rig)
    assert (alarm["acknowledged"], alarm["label_id"], alarm["active"]) == (True, label["id"], True)


def test_an_acknowledged_alarm_stays_active_and_leaves_the_work_list(rig, leak):
    seen = ok(act(rig, leak, "ack", note="on my way"))
    assert (seen["active"], seen["acknowledged"], seen["note"]) == (True, True, "on my way")
    assert ok(act(rig, leak, "ack"))["acknowledged_at"] == seen["acknowledged_at"]
    assert alarms(rig, pending=True) == []
    back = ok(act(rig, leak, "ack", acknowledged=False))
    assert alarms(rig, pending=True) == [back]


def test_a_shelf_covers_the_troubles_return_and_runs_out(rig, leak):
    until = ok(act(rig, leak, "shelve", seconds=3_600))["shelved_until"]
    rig.send(40, 60)
    rig.send(60, 80, "leak")
    rig.send(0, 20, "leak", "other")
    assert [alarm["shelved_until"] for alarm in alarms(rig)] == [until, until]
    assert alarms(rig, pending=True) == []
    assert len(alarms(rig, "other", pending=True)) == 1
    ok(act(rig, leak, "shelve", seconds=0.2))
    eventually(lambda: [alarm["change"] for alarm in alarms(rig, pending=True)] == 2 * ["unshelved"])


def test_bad_requests_change_nothing(rig, leak):
    refused(act(rig, {"id": 10**9}, "ack"), 404)
    for body in ({}, {"seconds": -1}, {"seconds": 1e12}, {"minutes": 5}):
        refused(act(rig, leak, "shelve", **body), 422)
    assert alarms(rig) == [leak]


def test_filters_and_pages(rig, leak):
    rig.send(40, 60)
    rig.send(60, 80, "leak")
    first, second = alarms(rig)
    assert alarms(rig, active=True) == alarms(rig, start=50) == [second]
    assert alarms(rig, active=False) == alarms(rig, end=50) == [first]
    assert alarms(rig, severity="low") == alarms(rig, "nobody") == []
    page = rig.get("/alarms", stream="pump", kind="state", limit=1)
    assert page == {"alarms": [second], "total": 2, "next": 1}
    assert rig.get("/alarms", stream="pump", kind="state", offset=1)["alarms"] == [first]


@pytest.mark.parametrize(
    ("format", "read", "note"), [("csv", pl.read_csv, "'=1+1"), ("parquet", pl.read_parquet, "=1+1")]
)
def test_alarms_can_be_downloaded(rig, leak, format, read, note):
    ok(act(rig, leak, "ack", note="=1+1"))
    file = rig.http.get(f"{rig.path}/alarms", params={"format": format, "stream": "pump", "kind": "state"})
    assert read(io.BytesIO(file.content)).select("id", "label", "note").rows() == [(leak["id"], "leak", note)]


def test_a_device_that_dies_after_complete_until_is_one_offline_alarm(rig):
    rig.create(max_wait=0.5).send(0, 10)
    [alarm] = eventually(lambda: alarms(rig, kind="offline"))
    assert (rig.get_stream()["status"], alarm["start"]) == ("offline", 10)
    assert rig.get("/alarms")["total"] == 1
    refused(act(rig, alarm, "label", label="off"), 422)
    rig.send(10, 20)
    assert not rig.get(f"/alarms/{alarm['id']}")["active"]


def test_a_paused_device_is_not_offline(rig):
    rig.create(max_wait=0.5).send(0, 10)
    assert rig.http.post(f"{rig.stream()}/pause").status_code == 204
    rig.send(0, 10, stream="witness")
    eventually(lambda: alarms(rig, "witness", kind="offline"))
    assert alarms(rig, kind="offline", active=True) == []


def test_a_frozen_sensor_is_one_alarm_that_names_it(rig):
    rig.teach().send(0, 200)
    for start in range(200, 600, 20):
        stuck = {"flow": {"t0": start, "v": 200 * [9.0]}}
        rig.post(stuck | readings(start, start + 20, sensors=["heat"]), complete_until=start + 20)
    assert [(alarm["kind"], alarm["sensors"], alarm["active"]) for alarm in alarms(rig)] == [
        ("stuck", ["flow"], True)
    ]


def test_alarms_follow_a_renamed_class(rig, leak):
    ok(rig.http.patch(f"{rig.path}/classes/leak", json={"name": "seal leak"}))
    [alarm] = alarms(rig)
    assert alarm["label"] == "seal leak"
    assert alarm["text"].startswith("seal leak")


def test_deleting_a_stream_ends_its_alarms(rig, leak):
    ok(rig.http.delete(rig.stream()))
    assert not rig.get(f"/alarms/{leak['id']}")["active"]
    rig.send(0, 40)
    refused(act(rig, leak, "label"), 422)
