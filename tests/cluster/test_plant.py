"""MQTT, notifications and rebuilds across failovers."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.cluster import drills
from tests.plant.broker import PASSWORD, Broker, Device
from tests.plant.receivers import Webhook
from tests.plant.test_mqtt import number_untimed, report, stored
from tests.plant.test_notifications import spring_a_leak, taught
from tests.service.rig import SETUP, Rig, ok, readings
from tests.service.waiting import eventually

MESSAGES = 10_000


@pytest.fixture
def restart_fronts(cluster):
    given = set()

    def restart(**settings):
        for front in cluster.fronts:
            front.stop()
            front.settings = {name: value for name, value in front.settings.items() if name not in given}
        given.update(settings)
        cluster.start_fronts(**settings)

    yield restart
    restart()


def kill_the_owners(cluster):
    epochs = cluster.epochs()
    for node in cluster.ray.worker_nodes:
        drills.send(signal.SIGKILL, cluster.owners(node))
    eventually(lambda: all(new > old for new, old in zip(cluster.epochs(), epochs, strict=True)), 180)
    cluster.wait_until_healthy()


def subscriber(rigs):
    """The number of the one front end that is connected, while the other stands by."""

    def states():
        with suppress(httpx.TransportError):
            found = [report(rig)["state"] for rig in rigs]
            return sorted(found) == ["connected", "standby"] and found

    return eventually(states).index("connected")


def test_one_subscriber_loses_and_doubles_nothing_across_failovers(cluster, fronts, restart_fronts, tmp_path):
    rigs = [Rig(front) for front in fronts]

    def kill_the_subscriber(cluster):
        number = subscriber(rigs)
        cluster.fronts[number].kill()
        eventually(lambda: report(rigs[1 - number])["state"] == "connected")
        cluster.fronts[number].start()

    faults = (kill_the_subscriber, kill_the_owners, type(cluster).restart_database)
    with (
        Broker(tmp_path / "broker") as broker,
        Device(broker.port) as device,
        ThreadPoolExecutor() as threads,
    ):
        restart_fronts(mqtt_url=broker.url)
        rigs[0].create()
        for number, fault in enumerate(faults):
            subscriber(rigs)
            first = MESSAGES * number
            sending = threads.submit(number_untimed, device, first, first + MESSAGES)
            eventually(lambda: len(stored(rigs[0])) > first)  # noqa: B023
            fault(cluster)
            sending.result()
            eventually(lambda: len(stored(rigs[0])) >= first + MESSAGES, 180)  # noqa: B023
        assert [report(rig)["problems"] for rig in rigs] == [[], []]
        assert sorted(stored(rigs[1])) == list(range(3 * MESSAGES))
    assert [path for path in cluster.ray_files() if PASSWORD.encode() in path.read_bytes()] == []
    ok(fronts[0].delete(rigs[0].path))


def test_one_front_end_sends_each_notification_once(cluster, fronts, restart_fronts, model):
    for each in ok(fronts[0].get("/v1/models"))["models"]:
        ok(fronts[0].delete(Rig(fronts[0], each["name"]).path))
    with Webhook() as webhook:
        restart_fronts(notify=webhook.url)
        rigs = [Rig(front, model) for front in fronts]
        spring_a_leak(taught(rigs[0]), "first")
        assert webhook.next()["title"] == "first: leak"

        def sent():
            return ['outcome="sent",receiver="1"} 1' in front.get("/metrics").text for front in fronts]

        eventually(lambda: any(sent()))
        sender = sent().index(True)
        cluster.fronts[sender].stop()
        spring_a_leak(rigs[1 - sender], "second")
        assert webhook.next()["title"] == "second: leak"
        assert webhook.messages.empty()


def test_a_rebuild_outlives_its_owner(cluster, fronts, http, model):
    rigs = alone, together = [
        Rig(client, model).create(max_wait=3_600).teach() for client in (http, fronts[0])
    ]
    for rig in rigs:
        for start in range(0, 40_000, 10_000):
            rig.post(readings(start, start + 10_000), complete_until=start + 10_000)
        assert ok(rig.http.put(rig.path, params={"rebuild": True}, json=SETUP | {"window": 4}))["rebuilding"]
    kill_the_owners(cluster)
    eventually(lambda: not any(rig.get()["rebuilding"] for rig in rigs), 180)
    assert together.get()["window"] == 4
    assert together.send(40_000, 40_020, "leak") == alone.send(40_000, 40_020, "leak")
