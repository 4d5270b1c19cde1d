import json
from contextlib import contextmanager
from itertools import islice

from prometheus_client.parser import text_string_to_metric_families

from tests.service.rig import readings, refused


@contextmanager
def listening(rig, headers=None, **query):
    """The id that the server starts from, and then each event as a dictionary."""
    with rig.http.stream("GET", f"{rig.path}/events", params=query, headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        events = parse(response.iter_lines())
        yield next(events)["id"], events


def parse(lines):
    event = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if name:
            event[name] = json.loads(value) if name == "data" else value
        elif event:
            yield event
            event = {}


def state_alarms(rig):
    alarms = rig.get("/alarms", stream="pump")["alarms"][::-1]
    return [
        (alarm["previous"], alarm["label"], alarm["time"]) for alarm in alarms if alarm["kind"] == "state"
    ]


def test_a_state_must_last_three_windows_to_raise_an_alarm(rig):
    rig.teach().send(0, 10)
    rig.send(10, 14, "leak")
    rig.send(14, 20)
    assert state_alarms(rig) == [(None, "normal", 6)]
    rig.send(20, 40, "leak")
    assert state_alarms(rig) == [(None, "normal", 6), ("normal", "leak", 26)]
    assert rig.get_stream()["state"] == "leak"


def test_a_novel_state_raises_one_alarm_and_clears_it(rig):
    rig.teach().send(0, 20)
    rig.send(20, 40, "jam")
    assert rig.get_stream()["novel"]
    rig.send(40, 80)
    alarms = rig.get("/alarms", stream="pump")["alarms"]
    assert [alarm["active"] for alarm in alarms if alarm["kind"] == "novel"] == [False, True]


def test_a_listener_gets_the_predictions_of_its_stream(rig):
    rig.teach()
    with listening(rig, stream="pump") as (_, events):
        rig.send(0, 4, stream="other")
        sent = rig.send(0, 4)
        heard = list(islice(events, 2))
    assert heard == [{"event": "prediction", "data": {"stream": "pump", **prediction}} for prediction in sent]


def test_a_listener_that_reconnects_gets_the_alarms_that_it_missed(rig):
    rig.teach()
    with listening(rig) as (last_id, _):
        pass
    rig.send(0, 10)
    rig.send(10, 20, "leak")
    missed = rig.get("/alarms", stream="pump")["alarms"][::-1]
    with listening(rig, {"Last-Event-ID": last_id}, predictions=False) as (_, events):
        expected = [{"event": "alarm", "id": str(alarm["id"]), "data": alarm} for alarm in missed]
        assert list(islice(events, len(missed))) == expected
        rig.send(20, 30)
        assert next(events)["id"] == str(missed[-1]["id"] + 1)


def test_a_listener_that_never_reads_holds_nothing_up(rig):
    with listening(rig):
        for start in range(0, 120_000, 20_000):
            heat = {"heat": readings(start, start + 20_000, sensors=["heat"])["heat"]}
            assert len(rig.post(heat, complete_until=start + 20_000)["predictions"]) == 10_000


def test_deleting_the_model_ends_its_events(rig):
    with listening(rig) as (_, events):
        rig.http.delete(rig.path)
        assert list(events) == []
    refused(rig.http.get(f"{rig.path}/events"), 404)


def test_prometheus_counts_samples_windows_and_requests(rig):
    rig.teach().send(0, 10, stream="teacher")
    samples = [
        s for family in text_string_to_metric_families(rig.http.get("/metrics").text) for s in family.samples
    ]
    ours = {(s.name, s.labels.get("outcome")): s.value for s in samples if s.labels.get("model") == rig.name}
    assert ours["stream_fmm_samples_total", "accepted"] == 1320
    assert ours["stream_fmm_samples_total", "duplicates"] == 110
    assert ours["stream_fmm_windows_total", None] == ours["stream_fmm_learned", None] == 60
    routes = {s.labels["route"] for s in samples if s.name == "stream_fmm_request_seconds_count"}
    assert {"post_samples", "post_label"} <= routes
