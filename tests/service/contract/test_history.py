"""Kept samples: reading them back, backfill, and learning again from them."""

import io

import polars as pl
import pytest

from tests.service.rig import SETUP, Rig, ok, readings, refused

NOW = 1_700_000_000


def download(rig, route, format):
    response = rig.http.get(f"{rig.stream()}{route}", params={"format": format})
    assert response.status_code == 200, response.text
    return (pl.read_csv if format == "csv" else pl.read_parquet)(io.BytesIO(response.content))


def rebuild(rig, body, **query):
    return rig.http.put(rig.path, params={"rebuild": True, **query}, json=body)


def test_samples_come_back_as_they_were_sent_in_order_and_once(rig):
    for start in (10, 0, 10, 20):
        rig.post(readings(start, start + 10))
    rig.post({"flow": {"t": [30.0], "v": [None]}, "other": {"t": [30.0], "v": [1]}})
    assert rig.get_stream("/samples") == {"sensors": readings(0, 30), "next": None}
    assert rig.get_stream("/samples", start=5, end=12)["sensors"] == readings(5, 12)
    first = rig.get_stream("/samples", sensor="heat", limit=7)
    rest = rig.get_stream("/samples", sensor="heat", after=first["next"])
    assert [first["sensors"], rest["sensors"]] == [
        readings(*span, sensors=["heat"]) for span in ((0, 7), (7, 30))
    ]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_samples_predictions_and_labels_download_as_files(rig, format):
    given = rig.teach().send(0, 10, "leak")
    rig.label(0, 4, "leak")
    samples = download(rig, "/samples", format).filter(sensor="flow")
    assert {"t": samples["time"].to_list(), "v": samples["value"].to_list()} == readings(0, 10, "leak")[
        "flow"
    ]
    fields = ("end", "label", "status", "confidence")
    assert download(rig, "/predictions", format).select(fields).rows() == [
        tuple(map(p.get, fields)) for p in given
    ]
    assert download(rig, "/labels", format).select("start", "end", "label").rows() == [(0, 4, "leak")]


@pytest.mark.parametrize("step", [600, 60])
def test_a_gateways_old_data_is_accepted_can_be_labelled_and_raises_no_alarm(rig, step):
    rig.teach().send(NOW, NOW + 20)
    live = rig.send(NOW + 7200, NOW + 7220)
    for start in range(NOW + 600, NOW + 1200, step):
        reply = rig.post(readings(start, start + step, "leak"))
        assert (reply["accepted"], reply["late"]) == (11 * step, 0)
    assert rig.post(readings(start, start + step, "leak"))["duplicates"] == 11 * step
    assert rig.label(NOW + 600, NOW + 1200, "leak")["windows"] == 300
    assert rig.get_stream("/predictions", start=NOW + 7200)["predictions"] == live
    assert (rig.get("/alarms", stream="pump")["alarms"], rig.get_stream()["windows"]) == ([], 320)
    assert len(rig.send(NOW + 7220, NOW + 7230)) == 5


def test_a_late_sample_beside_new_ones_completes_only_its_own_window(rig):
    rig.post(readings(0, 11))
    sensors = readings(11, 20)
    sensors["flow"]["t"].append(3.05)
    sensors["flow"]["v"].append(20)
    reply = rig.post(sensors, complete_until=20)
    assert (reply["accepted"], [p["end"] for p in reply["predictions"]]) == (100, [12, 14, 16, 18, 20])
    assert [high == 20 for high in rig.get_stream("/timeline")["sensors"]["flow"]["high"]] == [
        n == 1 for n in range(10)
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"window": 4},
        {"window": 4, "hop": 1},
        {"window": 1},
        {"sensors": SETUP["sensors"] | {"heat": {"period": 1, "kind": "held"}}},
        {"sensors": {"flow": {"period": 0.1}}},
    ],
)
def test_a_rebuilt_model_is_like_one_that_always_had_the_new_setup(rig, model, change):
    twin = Rig(rig.http, f"{model} twin").create(**change)
    for each in (rig, twin):
        each.teach().send(40, 81)
        each.post(readings(0, 20, "jam"))
        each.post(readings(81, 83))
        each.label(0, 20, "jam")
        each.http.delete(each.stream("teacher"))
    assert "rebuild=true" in refused(rig.http.put(rig.path, json=SETUP | change), 409)
    assert ok(rebuild(rig, SETUP | change))["rebuilding"] > 0
    assert rig.rebuilt()["learned"] == twin.get()["learned"]
    assert rig.get_stream("/timeline")["sensors"] == twin.get_stream("/timeline")["sensors"]
    for start, state in ((83, "normal"), (100, "leak"), (117, "jam")):
        ours, theirs = (
            [(p["end"], p["label"]) for p in each.send(start, start + 17, state)] for each in (rig, twin)
        )
        assert ours == theirs
    assert (
        rig.unlabel({"id": 2}, "teacher")["unlearned"] == twin.unlabel({"id": 2}, "teacher")["unlearned"] > 0
    )
    assert ok(rebuild(rig, SETUP | change))["rebuilding"] is None


def test_samples_and_labels_that_come_during_a_rebuild_are_in_it(rig):
    rig.teach().send(0, 4000)
    rig.label(0, None, "normal")
    ok(rebuild(rig, {"window": 1}))
    until = 4000
    while rig.get()["window"] == 2:
        rig.send(until, until := until + 3)
        rig.label(until - 1, until, "jam")
    rig.send(until, until + 3)
    assert rig.get_stream()["windows"] == until + 3
    assert rig.rebuilt()["learned"] == 120 + until + 3


def test_a_rebuild_keeps_the_answers_given_at_the_time(rig):
    rig.teach().send(0, 8)
    rig.send(8, 16, "leak")
    ok(rebuild(rig, {"window": 4}))
    rig.rebuilt()
    answers = [(p["start"], p["end"], p["label"]) for p in rig.get_stream("/predictions")["predictions"]]
    assert answers == [(0, 4, "normal"), (4, 8, "normal"), (8, 12, "leak"), (12, 16, "leak")]


def test_a_rebuild_says_what_has_no_samples_and_drops_it_only_when_told(rig, model):
    copy = Rig(rig.http, f"{model} copy")
    ok(rig.http.post(f"{copy.path}/import", content=rig.teach().http.get(f"{rig.path}/export").content))
    before = copy.get()
    for query in ({"rebuild": False}, {}):
        assert "60 windows that were imported" in refused(rebuild(copy, {"window": 4}, **query), 409)
    assert copy.get() == before
    ok(rebuild(copy, {"hop": 1}))
    assert copy.rebuilt()["learned"] == 60
    ok(rebuild(copy, {"window": 4}, discard=True))
    assert (copy.rebuilt()["window"], copy.get()["learned"]) == (4, 0)
