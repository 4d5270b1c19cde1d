import socket
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

import stream_fmm.client.connection
from stream_fmm.client import Client, ClientError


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
        stream_fmm.client.connection, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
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
