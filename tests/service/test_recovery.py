import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import psutil
import pytest

from benchmarks import kills
from service.store.sqlite import FILE_NAME
from tests.service.rig import ok, readings, refused
from tests.service.stores import rows_in
from tests.service.waiting import eventually


def test_a_killed_server_answers_like_one_that_never_died(tmp_path):
    clients, restarts = kills.run(tmp_path, kills=3, seed=1)
    assert len(restarts) == 3
    assert all(client.requests for client in clients)


def test_a_timeout_a_key_and_a_deletion_outlive_a_kill(start_server, rig_on):
    server = start_server(max_wait=0.2)
    rig = rig_on(server).create().teach()
    # Otherwise it could go offline between the two views that are compared.
    rig.http.post(f"{rig.stream('teacher')}/pause").raise_for_status()
    rig.post(readings(0, 11, sensors=["flow"]))
    eventually(lambda: rig.get_stream()["status"] == "offline" and rig.get_stream()["windows"])
    keyed = {"json": {"x": {"flow mean": 9}, "y": "normal"}, "headers": {"Idempotency-Key": "once"}}
    ok(rig.http.post(f"{rig.path}/learn", **keyed))
    ok(rig.http.put("/v1/models/gone", json={}))
    ok(rig.http.delete("/v1/models/gone"))
    before = rig.everything()
    assert before["/streams"]["streams"][0]["windows"] == 5
    server.kill()
    rig = rig_on(server.start())
    assert ok(rig.http.post(f"{rig.path}/learn", **keyed)) == {"learned": 1}
    assert rig.everything() == before
    refused(rig.http.get("/v1/models/gone"), 404)


def test_timers_start_again_at_boot(start_server, rig_on):
    server = start_server()
    rig_on(server).create().post(readings(0, 11, sensors=["flow"]))
    server.kill()
    rig = rig_on(start_server(max_wait=0.2))
    assert eventually(lambda: rig.get_stream()["windows"]) == 5


def test_snapshots_keep_the_journal_short(start_server, rig_on):
    server = start_server(journal_seconds=0.001)
    rig = rig_on(server).create().teach()
    for start in range(0, 400, 2):
        rig.send(start, start + 2)
    eventually(lambda: rows_in(server, "journal") < 40)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_and_leaves_only_snapshots(start_server, rig_on, number):
    server = start_server()
    rig, acknowledged = rig_on(server).create(), []

    def learn_until_stopped():
        with suppress(httpx.TransportError):
            while (reply := rig.http.post(f"{rig.path}/learn", json={"x": {"a": 1}, "y": "ok"})).is_success:
                acknowledged.append(reply)
            assert "stopping" in refused(reply, 503)

    rig.post(readings(0, 5))
    with rig.http.stream("GET", f"{rig.path}/events") as listener, ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(learn_until_stopped) for _ in range(4)]
        eventually(lambda: len(acknowledged) > 20)
        psutil.Process(server.pid).send_signal(number)
        listener.read()
        for sender in senders:
            sender.result()
    eventually(lambda: psutil.Process(server.pid).status() == psutil.STATUS_ZOMBIE)
    assert server.stop() == 0
    assert server.log.strip().endswith("Stopped") and "Traceback" not in server.log
    assert [path.name for path in server.data_dir.iterdir()] == [FILE_NAME]
    assert rows_in(server, "journal") == 0
    rig = rig_on(server.start())
    assert rig.get()["learned"] == len(acknowledged)
    assert [p["end"] for p in rig.send(5, 6)] == [6]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit another process's files")
def test_a_full_disk_gives_503_and_loses_nothing(start_server, rig_on):
    server = start_server()
    rig, process = rig_on(server).create().teach(), psutil.Process(server.pid)
    largest = max(path.stat().st_size for path in server.data_dir.iterdir())
    process.rlimit(psutil.RLIMIT_FSIZE, (largest + 300_000, resource.RLIM_INFINITY))
    for start in count(0, 100):
        before = rig.everything()
        body = {"sensors": readings(start, start + 100), "complete_until": start + 100}
        if (response := rig.http.post(f"{rig.stream()}/samples", json=body)).status_code != 200:
            break
    process.rlimit(psutil.RLIMIT_FSIZE, (largest, resource.RLIM_INFINITY))
    assert "store" in refused(response, 503)
    assert response.headers["Retry-After"] == "1"
    assert start > 0 and rig.everything() == before

    process.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    eventually(lambda: rig.http.get("/healthz").is_success)
    assert ok(rig.http.post(f"{rig.stream()}/samples", json=body))["accepted"] == 1100
    after = rig.everything()
    server.kill()
    assert rig_on(server.start()).everything() == after
