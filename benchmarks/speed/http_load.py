"""A load generator cheap enough to share two cores with the server, and the requests that it sends."""

import asyncio
import csv
import json
import math
import re
import time
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import uvloop

from stream_fmm.client.samples import read, to_arrow

RATES = {
    "vibration": 200,
    "current": 100,
    "sound": 100,
    "speed": 50,
    "flow": 20,
    "pressure": 20,
    "oil": 5,
    "heat": 5,
}
SECONDS_A_REQUEST = 2
SAMPLES_A_REQUEST = SECONDS_A_REQUEST * sum(RATES.values())
ORIGIN = 1_700_000_000
CONNECTIONS = 64

_REQUEST = (
    b"POST %b HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"
)
_LENGTH = re.compile(rb"content-length: (\d+)")


def setup(hop=1.0):
    return {"sensors": {name: {"period": 1 / rate} for name, rate in RATES.items()}, "window": 1, "hop": hop}


def series(step, level=0):
    """Each sensor's times and values in one request. Each `level` is another class."""
    random, start = np.random.default_rng([step, level]), ORIGIN + step * SECONDS_A_REQUEST
    for number, (name, rate) in enumerate(RATES.items()):
        times = start + np.arange(rate * SECONDS_A_REQUEST) / rate
        values = random.normal(10 + number + level * (number % 3) / 4, 1, len(times))
        yield name, times.round(3).tolist(), values.round(4).tolist()


def _complete(step, **body):
    return json.dumps({**body, "complete_until": end_of(step)}, separators=(",", ":")).encode()


@cache
def columns(step, level=0):
    return _complete(step, sensors={name: {"t": t, "v": v} for name, t, v in series(step, level)})


@cache
def arrow(step):
    """The same samples as `columns`. Its `complete_until` goes in the query."""
    return to_arrow(read({name: (t, v) for name, t, v in series(step)}))


def end_of(step):
    return ORIGIN + (step + 1) * SECONDS_A_REQUEST


@cache
def rows(step):
    samples = [
        {"sensor": name, "t": t, "v": v} for name, *both in series(step) for t, v in zip(*both, strict=True)
    ]
    return _complete(step, samples=samples)


@cache
def _lines(step):
    points = ((name, t, v) for name, *both in series(step) for t, v in zip(*both, strict=True))
    return "\n".join(f"pump,stream=@ {name}={v} {round(t * 1000)}000000" for name, t, v in points).encode()


def lines(step, stream):
    """Line protocol at its longest: a line for every sample."""
    return _lines(step).replace(b"@", b"%d" % stream)


def feature_rows(count, width):
    """Bodies for /learn and /predict, from three classes that overlap."""
    random = np.random.default_rng(width)
    labels = random.integers(3, size=count)
    values = (random.normal(size=(3, width))[labels] * 0.8 + random.normal(size=(count, width))).round(4)
    names = [f"feature {number}" for number in range(width)]
    return [
        json.dumps({"x": dict(zip(names, row, strict=True)), "y": f"class {label}"}).encode()
        for row, label in zip(values.tolist(), labels, strict=True)
    ]


def table_rows(path):
    """The same from a CSV file with a column `label`."""
    with open(path, newline="") as file:
        labelled = [(row.pop("label"), row) for row in csv.DictReader(file)]
    return [json.dumps({"x": {k: float(v) for k, v in x.items()}, "y": y}).encode() for y, x in labelled]


@dataclass
class Load:
    """What a run measured."""

    seconds: float = 0.0
    latencies: list = field(default_factory=list)

    @property
    def rate(self):
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile):
        return 1000 * np.percentile(self.latencies, percentile)


def drive(port, request, seconds=math.inf, rate=None, connections=CONNECTIONS):
    """Post `request(connection, count)`, a path and a body, until it is None or the time is up.

    At a total `rate`, latency counts from when a request was due, so that a stall is not hidden.
    """
    return uvloop.run(_drive(port, request, seconds, rate, connections))


async def _drive(port, request, seconds, rate, connections):
    load = Load()
    links = [await asyncio.open_connection("127.0.0.1", port) for _ in range(connections)]
    started = time.perf_counter()

    async def send(number, reader, writer):
        count = 0
        while time.perf_counter() < started + seconds and (path_and_body := request(number, count)):
            now = time.perf_counter()
            due = started + (count * connections + number) / rate if rate else now
            if due > now:
                await asyncio.sleep(due - now)
                due = min(due, time.perf_counter())
            await _post(reader, writer, *path_and_body)
            load.latencies.append(time.perf_counter() - due)
            count += 1
        writer.close()

    await asyncio.gather(*(send(number, *link) for number, link in enumerate(links)))
    load.seconds = time.perf_counter() - started
    return load


async def _post(reader, writer, path, body):
    writer.write(_REQUEST % (path.encode(), len(body), body))
    reply = await reader.readuntil(b"\r\n\r\n")
    if length := _LENGTH.search(reply):
        reply += await reader.readexactly(int(length[1]))
    if not reply.startswith(b"HTTP/1.1 20"):
        raise RuntimeError(f"{path} was refused: {reply!r}")
