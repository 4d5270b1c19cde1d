import json
from contextlib import ExitStack, contextmanager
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


def test_a_listener_gets_the_predictions_of_its_stream(rig):
    rig.teach()
    with listening(rig, stream="pump") as (_, events):
        rig.send(0, 4, stream="other")
        sent = rig.send(0, 4)
        heard = list(islice(events, 2))
    assert heard == [{"event": "prediction", "data": {"stream": "pump", **prediction}} for prediction in sent]


def test_a_listener_that_reconnects_gets_the_changes_that_it_missed(rig):
    rig.teach()
    with listening(rig) as (last_id, _):
        pass
    rig.send(0, 10)
    rig.send(10, 20, "leak")
    [missed] = rig.get("/alarms", stream="pump")["alarms"]
    with listening(rig, {"Last-Event-ID": last_id}, predictions=False, stream="pump") as (_, events):
        assert next(events) == {"event": "alarm", "id": str(missed["event"]), "data": missed}
        rig.send(20, 30)
        cleared = next(events)["data"]
    assert (cleared["id"], cleared["change"]) == (missed["id"], "cleared")


def test_listeners_that_came_at_different_times_each_get_their_own_once(rig):
    with ExitStack() as stack:
        listeners, sent = [], []
        for number in range(6):
            stream = f"pump {number % 2}"
            listeners.append((stream, len(sent), stack.enter_context(listening(rig, stream=stream))[1]))
            for name in ("pump 0", "pump 1"):
                sent += [
                    {"stream": name, **each} for each in rig.send(4 * number, 4 * number + 4, stream=name)
                ]
        for stream, first, events in listeners:
            expected = [each for each in sent[first:] if each["stream"] == stream]
            heard = (event["data"] for event in events if event["event"] == "prediction")
            assert list(islice(heard, len(expected))) == expected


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
