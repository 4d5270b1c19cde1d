"""How long other requests wait, and how much memory the server takes, under each of the heaviest loads.

Another process asks in turn for /healthz, /metrics, /v1/models and a write to another model. Each load gets a
new server.
"""

import argparse
import json
import multiprocessing
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import httpx
import numpy as np
import psutil

from benchmarks.report import print_table
from benchmarks.speed.http_load import ORIGIN
from benchmarks.speed.servers import our_server, settle
from stream_fmm.client import Client

WINDOWS = 100_000
SAMPLES = 1_000_000


class Loads:
    """A load prepares, yields, and then does what is measured."""

    def __init__(self, server, client, http):
        self.server, self.client, self.http = server, client, http
        self.random = np.random.default_rng(0)

    def fill(self, sensors, windows, classes=1):
        names = [f"sensor {number}" for number in range(sensors)]
        self.client.create_model("m", dict.fromkeys(names, 1), window=1)
        for first in range(0, windows, step := min(windows, 10_000, SAMPLES // sensors)):
            levels = np.arange(first, first + step) * classes // windows
            samples = {name: (ORIGIN + first, self.random.normal(levels)) for name in names}
            self.client.send("m", "a", samples, ORIGIN + first + step)

    def wait(self):
        settle(lambda: self.client.model("m"))

    def post(self, route, body):
        self.http.post(route, content=body).raise_for_status()

    def label(self, sensors):
        self.fill(sensors, WINDOWS)
        yield
        label = self.client.label("m", "a", ORIGIN, ORIGIN + WINDOWS, "leak")
        self.wait()
        self.client.metrics("m")
        self.client.delete_label("m", "a", label["id"])
        self.wait()

    def open_label(self):
        self.fill(200, 320, classes=2)
        self.client.label("m", "a", ORIGIN, ORIGIN + 160, "normal")
        self.client.label("m", "a", ORIGIN + 160, None, "leak")
        yield
        for first in range(ORIGIN + 320, ORIGIN + 960, 32):
            samples = {f"sensor {number}": (first, self.random.normal(1, 1, 32)) for number in range(200)}
            self.client.send("m", "a", samples, first + 32)
        self.wait()

    def many_classes(self):
        self.fill(512, 144 * 20, classes=144)
        yield
        for number in range(144):
            self.client.label("m", "a", ORIGIN + 20 * number, ORIGIN + 20 * (number + 1), f"class {number}")
        self.wait()
        self.client.export_model("m")

    def predict(self):
        self.client.create_model("m")
        self.client.learn("m", [{"a": n % 256} for n in range(1_024)], [n % 256 for n in range(1_024)])
        body = json.dumps([{"x": {"a": n % 256}} for n in range(100_000)])
        yield
        reply = self.http.post("/v1/models/m/predict", content=body)
        assert reply.status_code in (200, 413, 422), reply.text

    def learn(self):
        self.client.create_model("m")
        rows = self.random.normal(size=(100_000, 18)).round(3).tolist()
        body = json.dumps([{"x": dict(enumerate(row)), "y": row[0] > 0} for row in rows])
        yield
        self.post("/v1/models/m/learn", body)

    def large_body(self, form):
        self.client.create_model("m", {"a": 0.001}, window=1)
        times, values = ORIGIN + np.arange(SAMPLES) / 1000, self.random.normal(size=SAMPLES).round(3)
        pairs = list(zip(times.tolist(), values.tolist(), strict=True))
        route = "/v1/models/m/streams/a/samples"
        if form == "columns":  # With a NaN, which only the slower parser takes.
            body = json.dumps({"sensors": {"a": {"t": times.tolist(), "v": [np.nan, *values[1:].tolist()]}}})
        elif form == "rows":
            body = json.dumps({"samples": [{"sensor": "a", "t": t, "v": v} for t, v in pairs[:600_000]]})
        else:
            route, body = "/write?db=m", "\n".join(f"m a={v} {round(t * 1000)}" for t, v in pairs)
        yield
        self.post(route, body)

    def connections(self, number, head):
        self.fill(1, 10)
        with ExitStack() as stack:
            yield
            for _ in range(number):
                stack.enter_context(
                    socket.create_connection(("127.0.0.1", self.server.settings["port"]))
                ).send(head)
            for second in range(10, 210):
                self.client.send("m", "a", {"sensor 0": (ORIGIN + second, [1.0])}, ORIGIN + second + 1)
                time.sleep(0.01)

    def stop(self):
        """Returns how long SIGTERM took during a long edit, and what the edit was told."""
        self.fill(10, WINDOWS)
        with ThreadPoolExecutor() as pool:
            body = {"start": ORIGIN, "end": ORIGIN + WINDOWS, "label": "leak"}
            edit = pool.submit(self.http.post, "/v1/models/m/streams/a/labels", json=body)
            time.sleep(0.1)
            started = time.perf_counter()
            assert self.server.stop() == 0 and "Traceback" not in self.server.log, self.server.log
            assert edit.result().json()
            return time.perf_counter() - started, edit.result().status_code


LOADS = {
    "Label, score and undo 100,000 windows": lambda loads: loads.label(1),
    "The same with 100 sensors": lambda loads: loads.label(100),
    "Post 32 labelled windows of 200 sensors, 20 times": Loads.open_label,
    "Teach 144 classes of 512 sensors, and export": Loads.many_classes,
    "Predict 100,000 rows against 256 classes": Loads.predict,
    "Learn 100,000 rows of 18 features": Loads.learn,
    "A million samples in JSON columns": lambda loads: loads.large_body("columns"),
    "600,000 samples in JSON rows": lambda loads: loads.large_body("rows"),
    "A million lines of line protocol": lambda loads: loads.large_body("lines"),
    "512 listeners": lambda loads: loads.connections(512, b"GET /v1/models/m/events HTTP/1.1\r\n\r\n"),
    "1,030 connections with half a header": lambda loads: loads.connections(1_030, b"POST / HTTP/1.1\r\nHo"),
}


def probe(url, pid, pipe):
    """Until told to stop. Reports the longest wait of each request, and the server's largest memory."""
    longest, sizes, server = (
        dict.fromkeys(["/healthz", "/metrics", "/v1/models", "write"], 0.0),
        [],
        psutil.Process(pid),
    )

    def watch():
        while True:
            sizes.append(server.memory_info().rss)
            time.sleep(0.02)

    with httpx.Client(base_url=url, timeout=600, trust_env=False) as http:
        http.put("/v1/models/other", json={"sensors": {"a": {"period": 1}}}).raise_for_status()
        threading.Thread(target=watch, daemon=True).start()
        pipe.send("ready")
        for second in count(ORIGIN):
            body = {"sensors": {"a": {"t0": second, "v": [1]}}}
            for route in longest:
                started = time.perf_counter()
                reply = (
                    http.post("/v1/models/other/streams/a/samples", json=body)
                    if route == "write"
                    else http.get(route)
                )
                longest[route] = max(longest[route], time.perf_counter() - started)
                reply.raise_for_status()
            if pipe.poll(0.02):
                return pipe.send((list(longest.values()), sizes[0], max(sizes)))


def measure(loads, name):
    script, server = LOADS[name](loads), loads.server
    next(script)
    ours, theirs = multiprocessing.Pipe()
    prober = multiprocessing.Process(target=probe, args=(server.url, server.pid, theirs), daemon=True)
    prober.start()
    theirs.close()
    ours.recv()
    started = time.perf_counter()
    next(script, None)
    seconds = time.perf_counter() - started
    ours.send("stop")
    waits, before, peak = ours.recv()
    loads.client.delete_model("m")
    time.sleep(1)
    sizes = before, peak, psutil.Process(server.pid).memory_info().rss
    return (
        name,
        f"{seconds:.1f}",
        *(f"{1000 * wait:.0f}" for wait in waits),
        *(f"{size / 1e6:.0f}" for size in sizes),
    )


def on_a_new_server(function, *arguments):
    with (
        our_server() as server,
        Client(server.url, timeout=600, retry_seconds=0) as client,
        httpx.Client(base_url=server.url, timeout=600, trust_env=False) as http,
    ):
        return function(Loads(server, client, http), *arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the loads with this text in their names")
    only = parser.parse_args().only
    header = [
        "Load",
        "Seconds",
        "/healthz",
        "/metrics",
        "/v1/models",
        "A write",
        "MB before",
        "Peak",
        "Once deleted",
    ]
    print_table(
        "Longest wait, in ms", header, (on_a_new_server(measure, name) for name in LOADS if only in name)
    )
    if only in "SIGTERM":
        seconds, status = on_a_new_server(Loads.stop)
        print(
            f"\nSIGTERM while 100,000 windows were being learned took {seconds:.1f} s. The label got {status}."
        )


if __name__ == "__main__":
    main()
