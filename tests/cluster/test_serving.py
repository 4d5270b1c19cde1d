import json
import os
import random
import signal
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

import pytest

from service.cluster.messages import slot_of
from stream_fmm import Model
from tests.cluster import drills
from tests.cluster.postgres import query
from tests.service.contract.test_events import listening
from tests.service.rig import Rig, ok, readings, refused
from tests.service.waiting import eventually

ROOT = Path(__file__).parents[2]


def name_in_slot(prefix, slot):
    return next(name for number in count() if slot_of(name := f"{prefix}-{number}", 2) == slot)


@pytest.mark.parametrize(
    "suite", ["tests/service/contract", "tests/dashboard/test_work.py", "tests/dashboard/test_upload.py"]
)
def test_a_single_servers_suite_passes(cluster, suite):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", suite],
        cwd=ROOT,
        env=os.environ | {"CONTRACT_URL": cluster.urls[0]},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-10_000:]


def test_the_cluster_predicts_what_a_single_process_does(fronts, http, model):
    rigs = [Rig(client, model).create(max_wait=3_600).teach() for client in (http, fronts[0])]
    for rig in rigs:
        for start, state in ((0, "normal"), (40, "leak"), (80, "jam")):
            rig.send(start, start + 40, state)
        rig.unlabel(rig.label(0, 40, "leak"))
        rig.label(80, None, "jam")
        rig.send(120, 160, "jam")
    alone, together = rigs[0].everything(), Rig(fronts[1], model).everything()
    assert len(alone["pump/predictions"]["predictions"]) == 80
    assert without_clock(together) == without_clock(alone)


def without_clock(view):
    return json.loads(json.dumps(view), object_hook=lambda own: own | {"changed": 0, "heard_at": 0})


def test_a_model_moves_from_a_single_process_by_export_and_import(fronts, http, model):
    alone, moved = Rig(http, model).create().teach(), Rig(fronts[0], model)
    exported = http.get(f"{alone.path}/export").content
    assert ok(fronts[0].post(f"{moved.path}/import", content=exported))["learned"] == 60
    assert Model.from_bytes(fronts[1].get(f"{moved.path}/export").content).learned == 60
    # A rule's id also depends on the fits that came before.
    predictions, expected = ([own | {"rule": 0} for own in rig.send(0, 20, "leak")] for rig in (moved, alone))
    assert predictions == expected
    assert predictions[-1]["label"] == "leak"


def test_every_front_end_lists_the_models_of_every_owner(fronts, model):
    names = {name_in_slot(model, slot) for slot in (0, 1)}
    for front, name in zip(fronts, names, strict=True):
        Rig(front, name).create()
    for front in fronts:
        listed = [summary["name"] for summary in ok(front.get("/v1/models"))["models"]]
        assert names <= set(listed)
        assert len(listed) == len(set(listed))


def test_a_listener_hears_another_front_end_and_outlives_the_owner(cluster, fronts, model):
    sender = Rig(fronts[0], model).create().teach()
    with listening(Rig(fronts[1], model), stream="pump") as (_, events):
        sent = sender.send(0, 4)
        epochs = cluster.epochs()
        for node in cluster.ray.worker_nodes:
            drills.send(signal.SIGKILL, cluster.owners(node))
        eventually(lambda: all(new > old for new, old in zip(cluster.epochs(), epochs, strict=True)))
        eventually(lambda: fronts[0].get(sender.path).status_code == 200)
        sent += sender.send(4, 8)
        heard = islice((event["data"] for event in events if event["event"] == "prediction"), 4)
        assert list(heard) == [{"stream": "pump", **prediction} for prediction in sent]


def test_a_key_holds_across_front_ends(fronts, model):
    rig = Rig(fronts[0], model).create()
    keyed = {"json": {"x": {"flow mean": 9}, "y": "normal"}, "headers": {"Idempotency-Key": "once"}}
    for front in fronts:
        assert ok(front.post(f"{rig.path}/learn", **keyed)) == {"learned": 1}
    assert rig.get()["learned"] == 1


def test_the_longest_label_fits_in_postgresql(fronts, model):
    chance = random.Random(0)
    label = "".join(chr(chance.randrange(0x10000, 0x110000)) for _ in range(256))
    rig = Rig(fronts[0], model).create()
    rig.send(0, 4)
    assert rig.label(0, 4, label)["windows"] == 2


def test_a_frozen_database_gets_a_refusal_and_not_a_hang(cluster, fronts, model):
    rig = Rig(fronts[0], model).create()
    samples = {"url": f"{rig.stream()}/samples", "json": {"sensors": readings(0, 4), "complete_until": 4}}
    with drills.frozen(cluster.postgres.processes()):
        reply = fronts[0].post(**samples, timeout=30)
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
        for route in ("/healthz", "/v1/models", rig.path):
            refused(fronts[0].get(route), 503)
    eventually(lambda: fronts[1].post(**samples).status_code == 200)
    assert Rig(fronts[1], model).get_stream()["windows"] == 2


def test_an_outage_is_not_taken_for_a_quiet_sensor(cluster, fronts, model):
    rig = Rig(fronts[0], model).create(max_wait=8)
    rig.post(readings(0, 11, sensors=["flow"]))
    with drills.frozen(cluster.postgres.processes()):
        time.sleep(9)
    cluster.wait_until_healthy()
    assert [
        window["missing"] for window in rig.post(readings(0, 11, sensors=["heat"]))["predictions"]
    ] == 5 * [[]]


def test_requests_do_not_wait_for_the_head(cluster, fronts, model):
    rig = Rig(fronts[0], model).create()
    with drills.frozen([p for p in cluster.processes(cluster.ray.head_node) if p.name() == "gcs_server"]):
        for start in range(0, 12, 2):
            time.sleep(0.5)  # Long enough in all for a front end to ask the head about its node.
            assert len(rig.send(start, start + 2)) == 1


def test_a_fenced_owner_writes_nothing_and_is_replaced(cluster, fronts, model):
    rig = Rig(fronts[0], name_in_slot(model, 0)).create()
    epoch = cluster.epochs()[0]
    query(cluster.database, "UPDATE owners SET epoch = epoch + 1, signed = epoch + 1 WHERE slot = 0")
    refused(fronts[0].post(f"{rig.path}/learn", json={"x": {"flow mean": 9}, "y": "normal"}), 503)
    eventually(lambda: cluster.epochs()[0] > epoch + 1)
    eventually(lambda: fronts[0].get(rig.path).status_code == 200)
    assert rig.get()["learned"] == 0
