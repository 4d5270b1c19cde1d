import gzip
import socket
from contextlib import contextmanager

import pytest

from service.process.launch import ServerProcess
from service.settings import Settings
from tests.servers import connect
from tests.service.rig import Rig, ok, readings, refused
from tests.service.waiting import eventually

LIMITS = {
    "max_body_bytes": 100_000,
    "max_buffered_bytes": 200_000,
    "max_samples": 2_000,
    "max_windows": 50,
    "max_pending": 5_000,
    "max_rows": 5,
    "max_models": 2,
    "max_streams": 2,
    "max_listeners": 1,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("limited"), **LIMITS) as server:
        yield server


@pytest.fixture
def rig(server):
    with connect(server.url) as http:
        yield (rig := Rig(http).create())
        ok(http.delete(rig.path))


def test_the_defaults_admit_real_use():
    settings = Settings()
    assert (
        settings.max_samples >= 100_000 and settings.max_windows >= 5_000 and settings.max_streams >= 10_000
    )
    assert min(settings.max_requests, settings.max_model_requests, settings.max_listeners) >= 256


@pytest.mark.parametrize(
    ("content", "encoding", "status"),
    [
        (b" " * 100_001, "identity", 413),
        (iter([b" " * 60_000] * 2), "identity", 413),
        (gzip.compress(b" " * 50_000_000), "gzip", 413),
        (gzip.compress(b'{"sensors": {}}')[:-6], "gzip", 422),
        (b'{"sensors": {}}', "gzip", 422),
        (b'{"sensors": {}}', "br", 415),
    ],
    ids=["declared", "chunked", "swelling", "cut gzip", "not gzip", "unknown"],
)
def test_a_body_is_limited_before_and_after_gunzip(rig, content, encoding, status):
    refused(
        rig.http.post(f"{rig.stream()}/samples", content=content, headers={"Content-Encoding": encoding}),
        status,
    )
    assert len(rig.send(0, 2)) == 1


def test_samples_and_rows_are_limited(rig):
    assert "2200 samples" in refused(
        rig.http.post(f"{rig.stream()}/samples", json={"sensors": readings(0, 200)}), 413
    )
    assert "6 rows" in refused(rig.http.post(f"{rig.path}/predict", json=[{"x": {}}] * 6), 413)


def test_samples_that_wait_for_another_sensor_are_limited(rig):
    for start in range(0, 450, 150):
        rig.post(readings(start, start + 150, sensors=["flow"]))
    body = {"sensors": readings(450, 600, sensors=["flow"])}
    assert "heat" in refused(rig.http.post(f"{rig.stream()}/samples", json=body), 422)
    assert rig.post(readings(0, 90, sensors=["heat"]))["accepted"] == 90


def test_streams_and_models_are_limited(rig):
    rig.send(0, 2, stream="a")
    rig.send(0, 2, stream="b")
    assert "2 streams" in refused(rig.http.post(f"{rig.stream('c')}/samples", json={"sensors": {}}), 422)
    ok(rig.http.put("/v1/models/second", json={}))
    assert "2 models" in refused(rig.http.put("/v1/models/third", json={}), 422)
    ok(rig.http.delete("/v1/models/second"))
    ok(rig.http.put("/v1/models/third", json={}))
    ok(rig.http.delete("/v1/models/third"))


def test_a_backlog_past_the_limit_on_windows_is_worked_off(rig):
    for start in range(0, 300, 60):
        rig.post(readings(start, start + 60, sensors=["flow"]))
    assert len(rig.post({}, complete_until=300)["predictions"]) == 50
    eventually(lambda: rig.get_stream()["windows"] == 150)


@contextmanager
def half_sent(server, size):
    with socket.create_connection(("127.0.0.1", server.settings["port"])) as link:
        head = f"POST /v1/models/rig/learn HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size + 1}\r\n\r\n"
        link.sendall(head.encode() + b" " * size)
        yield


def test_too_much_data_at_once_gives_503_until_it_is_gone(server, rig):
    def post():
        return rig.http.post(f"{rig.path}/predict", content=b"[]".ljust(62_001))

    def crowd_out():
        with half_sent(server, 69_000), half_sent(server, 69_000):
            ok(rig.http.get("/healthz"))
            return (response := post()).status_code == 503 and response

    assert eventually(crowd_out).headers["Retry-After"] == "1"
    eventually(lambda: post().is_success)


def test_listeners_are_limited(rig):
    def can_listen():
        with rig.http.stream("GET", f"{rig.path}/events") as response:
            return response.status_code == 200

    with rig.http.stream("GET", f"{rig.path}/events"):
        assert not can_listen()
    eventually(can_listen)
