import socket
from urllib.parse import parse_qs

import pytest

from service.process.launch import LaunchError
from tests.plant.receivers import Mailbox
from tests.service.contract.test_alarms import act, alarms
from tests.service.rig import SETUP, ok
from tests.service.waiting import eventually

PATIENT = SETUP | {"max_wait": 3_600}


def taught(rig):
    """Teaching raises an alarm of its own if the teacher has a baseline by then."""
    rig.create(PATIENT).teach()
    for alarm in alarms(rig, "teacher"):
        ok(act(rig, alarm, "ack"))
    return rig


def spring_a_leak(rig, stream="pump"):
    rig.send(0, 20, stream=stream)
    rig.send(20, 40, "leak", stream)


def test_a_message_says_what_happened_and_links_to_it_while_another_receiver_hangs(
    webhook, start_server, rig_on
):
    with Mailbox() as mailbox, socket.create_server(("127.0.0.1", 0)) as mute:
        urls = f"json://127.0.0.1:{mute.getsockname()[1]}/?rto=600 {webhook.url} {mailbox.url}"
        server = start_server(notify=urls, public_url="https://plant.example/fmm/")
        spring_a_leak(taught(rig_on(server)), "pump\n<b>7")
        message, mail = webhook.next(), mailbox.next()
        assert server.stop() == 0
    assert message["title"] == mail["Subject"] == "pump <b>7: leak"
    *facts, link = message["message"].splitlines()
    assert facts[:3] == [
        "Device: pump <b>7, of rig",
        "What: leak (high severity)",
        "Since: 1970-01-01 00:00:20 UTC",
    ]
    assert "flow" in facts[3]
    page, _, query = link.partition("?")
    assert page == "https://plant.example/fmm/#/stream"
    assert parse_qs(query) == {"model": ["rig"], "stream": ["pump\n<b>7"], "at": ["26.0"]}
    assert (mail.get_content_type(), mail.get_content().split()) == ("text/plain", message["message"].split())


def test_a_flood_outlives_a_failing_receiver_and_a_kill_and_is_one_digest(webhook, start_server, rig_on):
    webhook.status = 500
    server = start_server(notify=webhook.url)
    rig = taught(rig_on(server))
    for number in range(30):
        spring_a_leak(rig, f"pump {number}")
    ok(act(rig, *alarms(rig, "pump 0"), "ack"))
    ok(act(rig, *alarms(rig, "pump 1"), "shelve", seconds=3_600))
    eventually(lambda: webhook.refused >= 2)
    server.kill()
    assert "took no message" in server.log
    assert "hush" not in server.log
    webhook.status = 200
    server.start()
    assert webhook.next()["title"] == "28 alarms on 28 devices"
    eventually(lambda: 'outcome="sent",receiver="1"} 1' in rig.http.get("/metrics").text)
    server.stop()
    server.start()
    spring_a_leak(rig, "the next")
    assert webhook.next()["title"] == "the next: leak"


def test_an_alarm_calls_again_when_its_shelf_runs_out(webhook, start_server, rig_on):
    rig = taught(rig_on(start_server(notify=webhook.url)))
    spring_a_leak(rig)
    first = webhook.next()
    ok(act(rig, *alarms(rig), "shelve", seconds=0.2))
    assert webhook.next() == first


def test_an_unusable_url_stops_the_start_and_is_not_quoted(start_server):
    with pytest.raises(LaunchError, match="URL number 1") as failure:
        start_server(notify="nonsense://hush-hush")
    assert "hush" not in str(failure.value)
