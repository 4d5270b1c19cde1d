"""MQTT messages a second, through a Mosquitto on loopback: stream-fmm beside the client library alone.

The broker is filled while the subscriber is away, so the publisher takes no CPU from what is timed. The time
runs from the first message to the last. For stream-fmm, that is until every one is synced and answered.
"""

import argparse
import statistics
import tempfile
import time
from itertools import batched
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from benchmarks.report import print_table
from service.inputs.mqtt.connection import UNACKNOWLEDGED_MESSAGES
from service.process.launch import ServerProcess
from tests.plant.broker import PASSWORD, USER, Broker, Device
from tests.servers import connect
from tests.service.rig import LEVELS, Rig, readings
from tests.service.waiting import eventually

SENSORS = ("a", "b", "c", "d")
SETUP = {"sensors": {name: {"period": 1} for name in SENSORS}, "window": 10, "max_wait": 3_600}


def fill(broker: Broker, prefix: str, devices: int, count: int) -> None:
    """The devices take turns, each with one reading of every sensor."""
    values = readings(0, count // devices + len(SENSORS), sensors=["a"])["a"]["v"]
    messages = (
        (
            f"{prefix}/pump {number}",
            {"t": tick} | dict(zip(SENSORS, values[tick : tick + len(SENSORS)], strict=True)),
        )
        for tick in range(count // devices)
        for number in range(devices)
    )
    with Device(broker.port) as device:
        for batch in batched(messages, 1_000, strict=False):
            device.send_all(batch)


def library_alone(broker: Broker, devices: int, count: int) -> float:
    times: list[float] = []
    client = Client(CallbackAPIVersion.VERSION2, "alone", protocol=MQTTProtocolVersion.MQTTv5)
    client.username_pw_set(USER, PASSWORD)
    client.on_connect = lambda *_: client.subscribe("alone/#", 1)
    client.on_subscribe = lambda *_: client.disconnect()
    properties = Properties(PacketTypes.CONNECT)
    properties.SessionExpiryInterval, properties.ReceiveMaximum = 3_600, UNACKNOWLEDGED_MESSAGES
    client.connect("127.0.0.1", broker.port, clean_start=False, properties=properties)
    client.loop_forever()
    fill(broker, "alone", devices, count)
    client.on_connect = None
    client.on_message = lambda *_: (
        times.append(time.perf_counter()) or len(times) < count or client.disconnect()
    )
    client.reconnect()
    client.loop_forever()
    return count / (times[-1] - times[0])


def service(broker: Broker, devices: int, count: int) -> float:
    with ServerProcess(broker.folder / "data", mqtt_url=broker.url) as server, connect(server.url) as http:
        rig = Rig(http).create(SETUP)
        for start, state in enumerate(LEVELS):
            rig.post(readings(600 * start, 600 * start + 600, state, SENSORS), "teacher")
            rig.label(600 * start, 600 * start + 600, state, "teacher")
        eventually(lambda: http.get("/v1/mqtt").json()["state"] == "connected")
        server.stop()
        fill(broker, "stream-fmm/in/rig", devices, count)
        server.start()

        def accepted() -> int:
            return int(http.get("/v1/mqtt").json()["messages"]["accepted"])

        before, began = eventually(accepted), time.perf_counter()
        eventually(lambda: accepted() == count, seconds=600)
        return float((count - before) / (time.perf_counter() - began))


def measure(devices: int, count: int, runs: int) -> tuple[str, ...]:
    rates: dict[object, list[float]] = {service: [], library_alone: []}
    for _ in range(runs):
        for subscriber in (service, library_alone):
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Broker(Path(folder)) as broker:
                rates[subscriber].append(subscriber(broker, devices, count // devices * devices))
    ours, alone = map(statistics.median, rates.values())
    return f"{devices:,}", f"{ours:,.0f}", f"{alone:,.0f}", f"{ours / alone:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--devices", type=int, nargs="+", default=[10, 100, 1_000])
    options = parser.parse_args()
    print_table(
        f"Messages a second, median of {options.runs} runs",
        ("Devices", "stream-fmm", "paho-mqtt alone", "Share"),
        (measure(devices, options.messages, options.runs) for devices in options.devices),
    )


if __name__ == "__main__":
    main()
