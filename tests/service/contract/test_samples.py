import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from tests.service.rig import Rig, ok, readings, refused


def test_a_fault_labelled_once_is_recognised_on_another_device(rig):
    assert [p["label"] for p in rig.send(0, 4, stream="new")] == [None, None]
    predictions = rig.teach().send(0, 10) + rig.send(10, 20, "leak")
    assert [p["label"] for p in predictions] == ["normal"] * 5 + ["leak"] * 5
    assert [(p["start"], p["end"]) for p in predictions] == [(t, t + 2) for t in range(0, 20, 2)]
    fields = {"start", "end", "label", "confidence", "probabilities", "novel", "rule", "rare", "missing"}
    assert set(predictions[0]) >= fields | {"anomaly", "status"}
    assert rig.get_stream("/predictions")["predictions"] == predictions
    assert rig.get_stream()["prediction"] == predictions[-1]


def test_every_form_of_the_same_samples_gives_the_same_predictions(rig):
    columns = readings(0, 10, "leak")
    expected = rig.teach().post(columns, "columns", complete_until=10)

    def as_text(seconds):
        return datetime.fromtimestamp(seconds, timezone(timedelta(hours=-5))).isoformat()

    rows = [
        {"sensor": name, "t": as_text(t), "v": v}
        for name, column in columns.items()
        for t, v in zip(column["t"], column["v"], strict=True)
    ]
    bodies = {
        "rows": {"samples": rows[::-1], "complete_until": "1970-01-01T00:00:10Z"},
        "t0": {
            "sensors": {name: {"t0": 0, "v": c["v"]} for name, c in columns.items()},
            "complete_until": 10,
        },
    }
    for stream, body in bodies.items():
        packed, headers = gzip.compress(json.dumps(body).encode()), {"Content-Encoding": "gzip"}
        assert ok(rig.http.post(f"{rig.stream(stream)}/samples", content=packed, headers=headers)) == expected
    for name, column in columns.items():
        rig.post({name: column}, "one by one")
    rig.post({}, "one by one", complete_until=10)
    assert rig.get_stream("/predictions", "one by one")["predictions"] == expected["predictions"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ('{"sensors": {"flow": {"t": [0, 1], "v": [1]}}}', "sensors.flow: `t` has 2 times"),
        ('{"sensors": {"flow": {"v": [NaN]}}}', "sensors.flow: give either `t`"),
        ('{"sensors": {"flow": {"t": [0, 1], "v": [Infinity, {}]}}}', "sensors.flow.v[1]"),
        ('{"sensors": {"flow": {"t": ["2026-03-01T14:02:00"], "v": [1]}}}', "sensors.flow.t[0]: give epoch"),
        ('{"sensors": {"flow": {"t0": 0, "v": [1]}}, "complete_untill": NaN}', "complete_untill"),
        ('{"samples": [{"sensor": "flow", "t": 0, "v": 1}, {"t": 0, "v": NaN}]}', "samples[1].sensor"),
        (
            '{"sensors": {"flow": {"t0": 0, "v": [1]}}, "samples": [{"sensor": "a", "t": 0, "v": 1}]}',
            "not both",
        ),
        ('{"sensors": {"\\ud800": {"t0": 0, "v": [1]}}}', "body"),
        ('{"sensors": ' + "[" * 100_000, "body"),
        ("[]", "body"),
        ("{}", "sensors"),
        ("", "body"),
    ],
    ids=lambda value: value[:40],
)
def test_a_malformed_body_names_the_field_and_has_no_effect(rig, body, named):
    assert named in refused(rig.http.post(f"{rig.stream()}/samples", content=body), 422)
    assert rig.get()["streams"] == 0


def test_predictions_are_paged_and_limited_to_a_range(rig):
    sent = rig.send(0, 200) + rig.send(1000, 1200)
    pages = [rig.get_stream("/predictions", limit=70)]
    while pages[-1]["next"] is not None:
        pages.append(rig.get_stream("/predictions", limit=70, after=pages[-1]["next"]))
    assert [len(page["predictions"]) for page in pages] == [70, 70, 60]
    assert [p for page in pages for p in page["predictions"]] == sent
    assert rig.get_stream("/predictions", start=3, end=10)["predictions"] == sent[2:5]
    unescaped = rig.http.get(f"{rig.stream()}/predictions?end=1970-01-01T01:00:04+01:00")
    assert ok(unescaped)["predictions"] == sent[:2]
    assert "start" in refused(rig.http.get(f"{rig.stream()}/predictions?start=noon"), 422)


def test_streams_are_paged_and_deleting_one_keeps_what_it_taught(rig):
    for name in "cab":
        rig.send(0, 2, stream=name)
    first = rig.teach().get("/streams", limit=3)
    assert ([stream["name"] for stream in first["streams"]], first["total"]) == (list("abc"), 4)
    last = rig.get("/streams", after=first["next"])
    assert ([stream["name"] for stream in last["streams"]], last["next"]) == (["teacher"], None)
    ok(rig.http.delete(rig.stream("teacher")))
    refused(rig.http.get(rig.stream("teacher")), 404)
    assert rig.get()["learned"] == 60
    assert [p["label"] for p in rig.send(0, 4, "leak", "teacher")] == ["leak", "leak"]
    assert len(rig.get_stream("/predictions", "teacher")["predictions"]) == 2
    assert rig.get_stream("/labels", "teacher")["labels"] == []


def test_the_timeline_has_each_windows_band_and_keeps_a_short_fault_when_merged(rig):
    rig.teach().send(0, 100)
    rig.send(100, 102, "leak")
    rig.send(102, 200)
    flow = readings(198, 200)["flow"]["v"]
    newest = rig.get_stream("/timeline", points=3)
    assert newest["end"] == [196, 198, 200]
    assert (newest["sensors"]["flow"]["low"][-1], newest["sensors"]["flow"]["high"][-1]) == (
        min(flow),
        max(flow),
    )
    merged = rig.get_stream("/timeline", start=0, points=5)
    assert (sum(merged["count"]), merged["start"][0], merged["end"][-1]) == (100, 0, 200)
    assert merged["label"] == ["normal", "normal", "leak", "normal", "normal"]
    assert merged["shown_end"][2] == 102
    assert merged["sensors"]["flow"]["low"][2] < 6 < merged["sensors"]["flow"]["high"][2]
    assert rig.get_stream("/timeline", start=10, end=14)["end"] == [12, 14]
    assert rig.get_stream("/timeline", start=500)["sensors"]["flow"] == {"low": [], "high": []}


def test_a_stored_window_is_explained_by_todays_rules(rig):
    [at_the_time] = rig.send(0, 2, "leak")
    assert rig.get_stream("/explanation", end=2)["explanation"]["rule"] is None
    reply = rig.teach().get_stream("/explanation", end=2)
    assert reply["prediction"] == at_the_time
    assert reply["explanation"]["label"] == reply["explanation"]["rule"]["label"] == "leak"
    refused(rig.http.get(f"{rig.stream()}/explanation?end=3"), 404)


def test_one_request_may_hold_100000_samples_and_close_5000_windows(http, model):
    rig = Rig(http, model).create({"sensors": {"a sensor with a long name": {"period": 0.05}}, "window": 1})
    rows = [{"sensor": "a sensor with a long name", "t": n / 20, "v": n / 7} for n in range(100_000)]
    reply = ok(http.post(f"{rig.stream()}/samples", json={"samples": rows, "complete_until": 5000}))
    assert (reply["accepted"], len(reply["predictions"])) == (100_000, 5000)


def test_too_many_windows_are_refused_with_no_effect(http, model):
    rig = Rig(http, model).create({"sensors": {"flow": {"period": 1}}})
    body = {"sensors": {"flow": {"t0": 0, "v": [1] * 30_000}}}
    assert "windows" in refused(http.post(f"{rig.stream()}/samples", json=body), 422)
    assert rig.get()["streams"] == 0


def test_a_flood_of_values_or_of_faults_gets_a_short_refusal(rig):
    values = '{"sensors": {"flow": {"t0": 0, "v": [' + "1," * 3_100_000 + "1]}}}"
    assert "values" in refused(rig.http.post(f"{rig.stream()}/samples", content=values), 413)
    faults = rig.http.post(f"{rig.stream()}/samples", json=dict.fromkeys(map(str, range(20_000)), 1))
    assert "20000 fields" in refused(faults, 422)
    assert len(faults.content) < 200


def test_concurrent_requests_lose_no_update(rig):
    def work(number):
        stream = f"pump {number}"
        for start in range(0, 80, 20):
            rig.send(start, start + 20, stream=stream)
            rig.label(start, start + 20, "normal", stream)
            ok(rig.http.post(f"{rig.path}/learn", json={"x": {"flow mean": 5}, "y": "leak"}))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert rig.class_counts() == {"normal": 8 * 40, "leak": 8 * 4}
