"""Peers that keep the server waiting, and a server that stops."""

import json
import resource
import socket
from contextlib import ExitStack

import pytest

from service.process import launch
from service.process.launch import ServerProcess
from tests.servers import connect

HEAD = b"POST /v1/models/m/learn HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
STALLS = {"nothing": b"", "half a head": HEAD[:40], "no body": HEAD, "half a body": HEAD + b"[{"}
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("data"), read_timeout_seconds=1) as server:
        yield server
    assert "Traceback" not in server.log, server.log


def send(server, data):
    link = socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=60)
    link.sendall(data)
    return link


def last_words(link):
    """The status and the message that a connection ends with."""
    with link, link.makefile("rb") as file:
        head, _, body = file.read().rpartition(b"\r\n\r\n")
    return int(head.rpartition(b"HTTP/1.1 ")[2][:3]), json.loads(body)["message"]


def test_every_stall_times_out_on_a_new_or_a_used_connection(server):
    links = [send(server, data) for data in STALLS.values()]
    for data in filter(None, STALLS.values()):
        links.append(link := send(server, HEALTH))
        assert link.recv(12) == b"HTTP/1.1 200"
        link.sendall(data)
    assert {last_words(link) for link in links} == {(408, "the request stopped coming for 1 seconds")}


def test_a_connection_may_idle_between_requests(server):
    with send(server, HEALTH) as link:
        assert link.recv(12) == b"HTTP/1.1 200"
        assert last_words(send(server, b""))[0] == 408
        link.sendall(HEAD + b"not JSON!" + HEALTH.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n"))
        with link.makefile("rb") as file:
            replies = file.read()
    assert b"HTTP/1.1 422" in replies and b"HTTP/1.1 200" in replies


def test_what_is_not_a_request_gets_a_json_error(server):
    assert last_words(send(server, b"\x16\x03\x01\x02\x00"))[0] == 400
    assert last_words(send(server, b"GET / HTTP/1.1\r\nCookie: ".ljust(65_537, b"a")))[0] == 431


def test_a_crowd_at_the_limit_of_open_files_keeps_nobody_out(start_server, monkeypatch):
    popen = launch.subprocess.Popen

    def with_few_files(*arguments, **options):
        process = popen(*arguments, **options)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (256, 256))
        return process

    monkeypatch.setattr(launch.subprocess, "Popen", with_few_files)
    server = start_server(read_timeout_seconds=600)
    with ExitStack() as crowd:
        links = [crowd.enter_context(send(server, data)) for data in list(STALLS.values()) * 75]
        with connect(server.url) as http:
            assert http.put("/v1/models/m", json={}).status_code == 200
            assert http.get("/").status_code == 200
        assert last_words(links[0])[0] == 503


def test_a_stop_answers_a_request_that_is_still_coming(start_server):
    server = start_server()
    link = send(server, STALLS["half a body"])
    with connect(server.url) as http:
        assert http.get("/healthz").is_success
    assert server.stop() == 0
    assert last_words(link) == (503, "the server is stopping: send the request again later")
    assert "Traceback" not in server.log, server.log
