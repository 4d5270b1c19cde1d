import socket
from datetime import timedelta
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import stream_fmm.client.connection
from stream_fmm.client import Client, ClientError
from tests.service.waiting import eventually


class LosesReplies(httpx.HTTPTransport):
    """Every other request reaches the server, but its reply never comes back."""

    calls = 0

    def handle_request(self, request):
        response = super().handle_request(request)
        self.calls += 1
        if self.calls % 2:
            response.close()
            raise httpx.ReadError("lost")
        return response


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(
        stream_fmm.client.connection,
        "time",
        SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append),
    )
    return pauses


def scripted(*responses, **options):
    replies = iter(responses)
    return Client(transport=httpx.MockTransport(lambda request: next(replies)), **options)


def test_a_lost_reply_has_no_second_effect(url, model, pauses):
    with Client(url, transport=LosesReplies()) as client:
        client.create_model(model, {"flow": 1}, window=2)
        reply = client.send(model, "a", {"flow": (np.arange(4.0), np.float32([1, 2, np.nan, 4]))}, 4)
        assert (reply["accepted"], reply["rejected"], len(reply["predictions"])) == (3, 1, 2)
        label = client.label(model, "a", 0, 4, "leak")
        assert (label["windows"], len(list(client.labels(model, "a")))) == (2, 1)
        assert client.learn(model, [{"flow mean": np.int64(9)}], ["ok"]) == 1
        assert client.model(model)["learned"] == 3
        client.delete_label(model, "a", label["id"])
        assert client.predict(model, [{"flow mean": 9}], explain=True)[0]["explanation"]["label"] == "ok"
        client.delete_model(model)
        assert model not in [summary["name"] for summary in client.models()]


@pytest.mark.parametrize("stream", ["a/b", "..", "50% ?#", "温"])
def test_any_name_reaches_its_stream(url, model, stream):
    with Client(url) as client:
        client.create_model(model, {"flow": {"period": 1, "unit": "l/min"}})
        client.send(model, stream, {"flow": {"t0": 0, "v": [1, 2]}})
        assert client.stream(model, stream)["name"] == stream


def test_pages_are_followed(url, model):
    with Client(url) as client:
        client.create_model(model, {"flow": 1})
        client.send(model, "a", {"flow": (0, np.ones(6000))}, complete_until=6000)
        assert [one["end"] for one in client.predictions(model, "a", start=10)] == list(range(11, 6001))


def test_a_refusal_is_not_repeated_and_keeps_the_servers_words(url, model, pauses):
    with Client(url) as client, pytest.raises(ClientError, match="period") as caught:
        client.create_model(model, {"flow": -1})
    assert (caught.value.status, pauses) == (422, [])


def test_retry_after_is_honoured(pauses):
    busy = httpx.Response(503, headers={"Retry-After": "3"})
    assert scripted(busy, httpx.Response(502), httpx.Response(200, json={"models": []})).models() == []
    assert 3 <= pauses[0] <= 3.1 and pauses[1] <= 0.2


def test_retries_stop_at_the_deadline(pauses):
    with pytest.raises(ClientError, match="503: full"):
        scripted(*[httpx.Response(503, json={"message": "full"})] * 50, retry_seconds=10).models()
    assert 5 < sum(pauses) <= 10


def test_a_limit_with_no_retry_after_is_final(pauses):
    with pytest.raises(ClientError, match="429"):
        scripted(httpx.Response(429)).models()


def test_another_kind_of_server_is_named():
    with pytest.raises(ClientError, match="does not answer like stream-fmm"):
        scripted(httpx.Response(200, text="<html>")).models()


def test_a_local_server_is_never_reached_through_a_proxy(url, model, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{refusing.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with Client(url, retry_seconds=0) as client:
            assert client.create_model(model)["name"] == model


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_and_datetimes_go_in_and_frames_come_out(url, model, library):
    times = pd.date_range("2025-03-14 09:00", periods=60, freq="s", tz="Europe/Oslo")
    frame = pd.DataFrame({"flow": np.arange(60.0), "mode": ["RUN", "STOP"] * 30}, times.rename("time"))
    with Client(url) as client:
        client.create_model(model, {"flow": 1, "mode": {"kind": "state"}}, window=timedelta(seconds=10))
        data = frame if library == "pandas" else pl.from_pandas(frame.reset_index())
        reply = client.send(model, "a", data, complete_until="2025-03-14T08:01Z")
        assert (reply["accepted"], len(reply["predictions"].to_polars())) == (120, 6)
        ranges = pd.DataFrame({"start": [times[0]], "end": [times[30]], "label": ["normal"]})
        assert [label["windows"] for label in client.label_ranges(model, ranges, "a")] == [3]
        answers = getattr(client.predictions(model, "a", start=times[10]), f"to_{library}")("Europe/Oslo")
        assert list(answers["start"]) == list(times[10::10])
        assert client.predictions(model, "a").to_pandas(None)["start"][0] == times[0].timestamp()
        assert client.send(model, "a", client.samples(model, "a"))["duplicates"] == 120


def test_more_than_a_request_may_hold_goes_in_parts(start_server):
    with Client(start_server(max_samples=150, max_windows=20).url) as client:
        client.create_model("m", {"fast": 0.1, "slow": 1}, window=1)
        reply = client.send(
            "m", "a", {"fast": (0, np.ones(1000)), "slow": (np.arange(100), np.ones(100))}, 100
        )
        assert (reply["accepted"], reply["late"], reply["duplicates"]) == (1100, 0, 0)
        assert [(one["end"], one["missing"]) for one in reply["predictions"]] == [
            (t, []) for t in range(1, 101)
        ]
        assert client.send("m", "b", {"slow": (0, np.ones(100)), "fast": (0, [1])}, 100)["accepted"] == 101
        with pytest.raises(ClientError, match="split"):
            client.send("m", "c", {"fast": (np.zeros(200), np.ones(200))})


def test_labels_classes_and_rebuilds(url, model):
    with Client(url) as client:
        client.create_model(model, {"flow": 1}, window=2)
        client.send(model, "a", {"flow": (0, np.arange(40) % 5)}, 40)
        first = client.label(model, "a", 0, 20, "leek", note="by ear")["id"]
        assert client.edit_label(model, "a", first, end=np.datetime64(40, "s"))["end"] == 40
        client.delete_label(model, "a", first)
        assert client.restore_label(model, "a", first)["windows"] == 20
        client.rename_class(model, "leek", "leak")
        assert client.labels(model).to_polars()["label", "note"].rows() == [("leak", "by ear")]
        assert client.explain(model, "a", 40)["explanation"]["label"] == "leak"
        client.create_model(model, window=4, rebuild=True)
        eventually(lambda: client.model(model)["rebuilding"] is None)
        assert client.model(model)["learned"] == 10
        client.delete_stream(model, "a")
        assert list(client.streams(model)) == []


def test_rows_may_be_a_frame_with_unlabelled_ones(url, model):
    rows = pd.DataFrame({"a": [0.0, 5.0, 9.0], "b": [1, 1, 1]})
    with Client(url) as client:
        client.create_model(model)
        assert client.learn(model, rows, pd.Series(["low", None, "high"])) == 2
        assert client.predict(model, pl.from_pandas(rows)).to_pandas()["label"][[0, 2]].tolist() == [
            "low",
            "high",
        ]
