import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from service.inputs.mqtt.connection import UNACKNOWLEDGED_MESSAGES
from tests.plant.broker import PASSWORD, PATH, ROOT, USER, Broker, Device, free_port, is_open, write_config
from tests.service.rig import ok, readings
from tests.service.waiting import eventually

TOPIC = "stream-fmm/in/rig/pump"
PAGE = (ROOT / "docs/mqtt.md").read_text()


def report(rig):
    return ok(rig.http.get("/v1/mqtt"))


def connected(rig):
    eventually(lambda: report(rig)["state"] == "connected")
    return rig


def wait_for(rig, messages):
    eventually(lambda: sum(report(rig)["messages"].values()) >= messages)
    return {outcome: count for outcome, count in report(rig)["messages"].items() if count}


def stored(rig, sensor="flow", stream="pump"):
    """The values that the server has kept, in the order of their times."""
    reply = rig.http.get(f"{rig.stream(stream)}/samples")
    return reply.json()["sensors"].get(sensor, {"v": []})["v"] if reply.status_code == 200 else []


def messages(start, end, state="normal"):
    columns = readings(start, end, state).items()
    each = [{"t": t, name: v} for name, own in columns for t, v in zip(own["t"], own["v"], strict=True)]
    return sorted(each, key=lambda message: message["t"])


def number_untimed(device, first, last):
    """Readings with no time of their own, which only their receipts can tell from a redelivery."""
    for start in range(first, last, 50):
        device.send(f"{TOPIC}/flow", *range(start, start + 50))


@pytest.fixture
def server(broker, start_server):
    return start_server(mqtt_url=broker.url)


@pytest.fixture
def rig(server, rig_on):
    return connected(rig_on(server).create())


def test_messages_give_the_same_answers_as_posts(rig, device):
    device.send(TOPIC, *messages(0, 21))
    assert wait_for(rig, 231) == {"accepted": 231}
    posted = rig.post(readings(0, 21), "twin")["predictions"]
    assert rig.get_stream("/predictions")["predictions"] == posted
    assert len(posted) == 10


def test_bad_messages_are_counted_and_shown_and_block_nothing(rig, device):
    device.send(TOPIC, "{", b"\xff", {"pressure": 1}, {"flow": "high"}, "x" * (2 << 20))
    device.send("stream-fmm/in/nothing/pump", {"flow": 1})
    device.send(TOPIC, {"flow": 7, "rssi": -60})
    assert wait_for(rig, 7) == {"bad": 6, "accepted": 1}
    shown = str(report(rig)["problems"])
    for why in ("not JSON", "no sensor 'pressure'", "takes numbers", "1 MiB", "no model 'nothing'"):
        assert why in shown
    assert stored(rig) == [7]
    assert 'stream_fmm_mqtt_messages_total{outcome="bad"} 6' in rig.http.get("/metrics").text


def test_a_retained_message_is_no_fresh_reading(broker, device, start_server, rig_on):
    server = start_server()
    rig = rig_on(server).create()
    server.stop()
    device.send(f"{TOPIC}/flow", 1, retain=True)
    server.settings["mqtt_url"] = broker.url
    for live in (2, 3):
        server.start()
        connected(rig)
        device.send(f"{TOPIC}/flow", live, retain=True)
        wait_for(rig, 1)
        assert stored(rig) == list(range(2, live + 1))
        server.stop()


def test_killing_the_server_loses_and_doubles_nothing(server, rig, device):
    for first in range(0, 9_000, 3_000):
        with ThreadPoolExecutor() as threads:
            sending = threads.submit(number_untimed, device, first, first + 3_000)
            wait_for(rig, 300)
            server.kill()
            sending.result()
        server.start()
    eventually(lambda: 8_999 in stored(rig))
    assert stored(rig) == list(range(9_000))


def test_nothing_is_left_in_the_broker_after_a_kill_with_a_full_window(server, rig, device):
    os.kill(server.pid, signal.SIGSTOP)
    count = UNACKNOWLEDGED_MESSAGES + 200
    device.send(TOPIC, *({"t": number / 10, "flow": number} for number in range(count)))
    server.kill()
    server.start()
    wait_for(rig, count)
    assert stored(rig) == list(range(count))


def test_a_broker_that_is_killed_and_goes_back_to_its_last_save_doubles_nothing(broker, server, rig, device):
    server.stop()
    number_untimed(device, 0, 500)
    broker.wait_until_saved()
    save = (broker.folder / "mosquitto.db").read_bytes()
    server.start()
    assert wait_for(rig, 500) == {"accepted": 500}
    broker.kill()
    eventually(lambda: report(rig)["state"] == "connecting")
    (broker.folder / "mosquitto.db").write_bytes(save)
    broker.start()
    assert wait_for(rig, 1_000) == {"accepted": 500, "repeated": 500}
    number_untimed(device, 500, 550)
    wait_for(rig, 1_050)
    assert stored(rig) == list(range(550))


def test_a_broker_that_has_forgotten_the_session_is_subscribed_to_again(broker, rig, device):
    device.send(f"{TOPIC}/flow", 7)
    wait_for(rig, 1)
    broker.kill()
    eventually(lambda: report(rig)["error"])
    (broker.folder / "mosquitto.db").unlink(missing_ok=True)
    broker.start()
    connected(rig)
    device.send(f"{TOPIC}/flow", 7)
    assert wait_for(rig, 2) == {"accepted": 2}


def test_statuses_are_retained_and_alarms_are_published(server, rig, device):
    rig.teach()
    device.subscribe("stream-fmm/out/rig/a%2Fb/alarms")
    device.send("stream-fmm/in/rig/a%2Fb", *messages(0, 20), *messages(20, 41, "leak"))
    alarm = json.loads(device.hear().payload)
    assert (alarm["stream"], alarm["label"], alarm["change"]) == ("a/b", "leak", "raised")
    ok(rig.http.post(f"{rig.path}/alarms/{alarm['id']}/ack"))
    device.hear(lambda message: json.loads(message.payload)["change"] == "acknowledged")
    device.subscribe("stream-fmm/out/rig/a%2Fb/status")
    device.hear(lambda message: message.topic.endswith("status") and b'"label":"leak"' in message.payload)
    device.subscribe("stream-fmm/out/rig/a%2Fb/status")
    assert json.loads(device.hear(lambda message: message.retain).payload)["label"] == "leak"
    ok(rig.http.delete(rig.stream("a/b")))
    device.hear(lambda message: not message.payload)
    device.subscribe("stream-fmm/out/server")
    assert json.loads(device.hear(lambda message: message.topic.endswith("server")).payload)["online"]
    server.kill()
    assert not json.loads(device.hear(lambda message: message.topic.endswith("server")).payload)["online"]


def test_a_pattern_that_was_taken_out_is_unsubscribed_from(server, rig, device):
    server.stop()
    server.settings["mqtt_topics"] = "rig=stream-fmm/in/rig/{stream}/flow"
    server.start()
    connected(rig)
    device.send("stream-fmm/in/rig/first/flow", {"flow": 1})
    eventually(lambda: stored(rig, stream="first"))
    before = report(rig)["messages"]
    device.send(TOPIC, {"flow": 2})
    device.send(f"{TOPIC}/flow", {"flow": 3})
    assert eventually(lambda: stored(rig)) == [3]
    assert report(rig)["messages"] == before | {"accepted": before["accepted"] + 1}


def test_the_devices_in_the_manual_need_only_an_address_and_one_put(broker, device, start_server, rig_on):
    rows = re.findall(r"^\| \w+ \| `(\w+=\S+)` \| `(\S+)` \| `(.+)` \| (.+) \|$", PAGE, re.MULTILINE)
    assert len(rows) == 3
    server = start_server(mqtt_url=broker.url, mqtt_topics=" ".join(row[0] for row in rows))
    http = connected(rig_on(server)).http
    for pattern, topic, payload, names in rows:
        path = f"/v1/models/{pattern.partition('=')[0]}"
        ok(http.put(path, json={"sensors": "auto"}))
        stream, *sensors = re.findall("`(.+?)`", names)

        def is_answered():
            device.send(topic, payload)  # noqa: B023
            time.sleep(0.1)
            return http.get(f"{path}/streams/{stream}").json().get("windows")  # noqa: B023

        eventually(is_answered)
        assert sorted(ok(http.get(path))["sensors"]) == sorted(sensors)
    assert ok(http.get("/v1/mqtt"))["messages"]["bad"] == 0


def test_tls_checks_the_broker_and_no_password_is_logged(tmp_path, start_server, rig_on):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}"
    with Broker(tmp_path / "broker", tls) as broker, Device(broker.port) as device:
        for password, authority, error in (
            (PASSWORD, None, "CERTIFICATE_VERIFY_FAILED"),
            ("hush-wrong", certificate, "Not authorized"),
            (PASSWORD, certificate, None),
        ):
            server = start_server(
                mqtt_url=f"mqtts://{USER}:{password}@127.0.0.1:{port}", mqtt_ca_file=authority
            )
            rig = rig_on(server).create()
            if error:
                assert error in eventually(lambda: report(rig)["error"])  # noqa: B023
            else:
                connected(rig)
                number_untimed(device, 0, 1_000)
                assert wait_for(rig, 1_000) == {"accepted": 1_000}
            server.stop()
            assert "hush" not in server.log


def test_the_compose_profiles_command_starts_a_broker_that_needs_the_password(tmp_path):
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["broker"]
    script = re.sub("/mosquitto/(data|config)", str(tmp_path), service["command"][0].replace("$$", "$"))
    command, port = [*service["entrypoint"], script], free_port()
    write_config(tmp_path, port)
    assert subprocess.run(command, env={"PATH": PATH}, capture_output=True).returncode != 0
    with subprocess.Popen(command, env={"PATH": PATH, "BROKER_PASSWORD": PASSWORD}) as process:
        try:
            eventually(lambda: is_open(port))
            with Device(port) as device:
                device.subscribe("echo")
                device.send("echo", "7")
                assert device.hear().payload == b"7"
            assert PASSWORD not in (tmp_path / "passwords").read_text()
        finally:
            process.kill()
