"""A Mosquitto of the tests' own, set up by the file that the project ships, and a client for it."""

import json
import os
import queue
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.service.waiting import eventually

ROOT = Path(__file__).parents[2]
USER, PASSWORD = "stream-fmm", "hush-hush"
PATH = os.environ["PATH"] + os.pathsep + "/usr/sbin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_open(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def write_config(folder, port, more=""):
    text = (ROOT / "deploy/mosquitto.conf").read_text().replace("/mosquitto/data", str(folder))
    text = text.replace("listener 1883", f"listener {port} 127.0.0.1")
    # Started by root, it would become a user who cannot read the folder.
    (folder / "mosquitto.conf").write_text(f"{text}user root\n{more}\n")


class Broker:
    def __init__(self, folder, more="", password=PASSWORD):
        self.folder, self.port, self.password = folder, free_port(), password
        self.url = f"mqtt://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        folder.mkdir(exist_ok=True)
        write_config(folder, self.port, more)
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", USER, password], check=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        command = [shutil.which("mosquitto", path=PATH), "-c", self.folder / "mosquitto.conf"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(lambda: is_open(self.port))
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_until_saved(self):
        """The second save from now surely began after now."""
        saved = self.folder / "mosquitto.db"
        for _ in range(2):
            saved.unlink(missing_ok=True)
            eventually(saved.exists)


class Device:
    """Publishes with QoS 1 and waits for the broker. What it hears goes into a queue."""

    def __init__(self, port, password=PASSWORD):
        self._heard, self._subscribed = queue.SimpleQueue(), threading.Semaphore(0)
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, password)
        client.max_inflight_messages_set(1_000)
        client.reconnect_delay_set(0.1, 0.5)
        client.on_message = lambda _, __, message: self._heard.put(message)
        client.on_subscribe = lambda *_: self._subscribed.release()
        client.connect("127.0.0.1", port)

    def __enter__(self):
        self._client.loop_start()
        eventually(self._client.is_connected)
        return self

    def __exit__(self, *exception):
        self._client.disconnect()
        self._client.loop_stop()

    def send(self, topic, *payloads, retain=False):
        self.send_all(((topic, payload) for payload in payloads), retain)

    def send_all(self, messages, retain=False):
        eventually(self._client.is_connected)
        texts = [
            (topic, each if isinstance(each, str | bytes) else json.dumps(each)) for topic, each in messages
        ]
        for sent in [self._client.publish(topic, text, 1, retain) for topic, text in texts]:
            sent.wait_for_publish(60)

    def subscribe(self, topics):
        self._client.subscribe(topics, 1)
        assert self._subscribed.acquire(timeout=60)

    def hear(self, wanted=lambda message: True):
        while not wanted(message := self._heard.get(timeout=60)):
            pass
        return message
