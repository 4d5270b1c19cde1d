"""Kills a server with SIGKILL at random moments, and holds it to one that never dies.

Several clients each work through a seeded script on a model of their own: samples, old samples, labels and
their edits, renames, rebuilds, rows, deletions and reads. Every request goes to both servers, and is retried on the
victim, with the same Idempotency-Key, until it is answered. Every reply must be the same.

    python -m benchmarks.kills --kills 100
"""

import argparse
import random
import re
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from operator import eq
from pathlib import Path

import httpx

from service.process.launch import ServerProcess

CLIENTS = 4
SETUP = {"sensors": {"flow": {"period": 0.05}, "heat": {"period": 1}}, "window": 2, "hop": 1, "max_wait": 1e6}
CLASSES = ("normal", "leak", 3)
STREAMS = ("a", "b", "c")
READS = ("", "/rules", "/imbalance", "/metrics", "/streams", "/alarms", "/labels?deleted=any")
PATIENT = {"fit_wait_seconds": 1e4}
"""Twins agree only while every reply waits for its fit, however slow the machine."""

_SERVER_CLOCK = re.compile(rb'"(raised_at|acknowledged_at|heard_at|changed|rebuilding)":([\d.]+|null)')


class Client:
    """One model's script. Its methods that start with `do_` are the steps to choose from."""

    def __init__(self, seed, reference, victim, alive):
        self.chance = random.Random(seed)
        self.reference, self.victim = (
            httpx.Client(base_url=f"{url}/v1/models", timeout=120, trust_env=False)
            for url in (reference, victim)
        )
        self.model, self.alive, self.keys = f"/model {seed}", alive, count()
        self.clocks = dict.fromkeys(STREAMS, 0.0)
        self.labels = []
        self.requests = self.interrupted = 0

    def run(self, finished):
        steps = {self.do_send: 12, self.do_label: 3, self.do_edit_label: 1, self.do_learn: 3, self.do_read: 2}
        steps |= {self.do_backfill: 1, self.do_rename: 0.1, self.do_rebuild: 0.1, self.do_delete_stream: 0.05}
        with self.reference, self.victim:
            self.call("PUT", "", SETUP)
            while not finished.is_set():
                [step] = self.chance.choices([*steps], [*steps.values()])
                step(self.chance.choice(STREAMS))
            for stream in STREAMS:
                self.do_send(stream)
                self.do_read(stream)
        return self

    def call(self, method, route, body=None, compare=True):
        request = {
            "url": self.model + route,
            "json": body,
            "headers": {"Idempotency-Key": str(next(self.keys))},
        }
        expected = self.reference.request(method, **request)
        assert expected.status_code in (200, 404), expected.text
        for attempt in count():
            self.alive.wait()
            try:
                reply = self.victim.request(method, **request)
                break
            except httpx.TransportError:
                self.interrupted += attempt == 0
        self.requests += 1
        if compare:
            seen, wanted = (_SERVER_CLOCK.sub(b"", response.content) for response in (reply, expected))
            assert seen == wanted, f"{method} {self.model}{route}\n{difference(seen, wanted)}"
        return expected, reply

    def change_model(self, method, route, body):
        """The reply is a summary of that moment, so only the outcome is compared."""
        self.call(method, route, body, compare=False)
        while any(reply.json()["rebuilding"] for reply in self.call("GET", "", compare=False)):
            time.sleep(0.05)
        self.call("GET", "")

    def do_send(self, stream):
        chance, start = self.chance, self.clocks[stream]
        end = self.clocks[stream] = start + chance.choice([0.35, 1, 2.5, 9])
        level, sensors = int(start // 60) % len(CLASSES), {}
        for name, sensor in SETUP["sensors"].items():
            steps = range(round(start / sensor["period"]) - 1, round(end / sensor["period"]))
            values = [chance.gauss(level, 0.5) if chance.random() > 0.01 else None for _ in steps]
            sensors[name] = {"t": [step * sensor["period"] for step in steps], "v": values}
        complete = {"complete_until": end - 1} if stream == "a" else {}
        self.call("POST", f"/streams/{stream}/samples", {"sensors": sensors, **complete})

    def do_label(self, stream):
        start = self.clocks[stream] - self.chance.uniform(0, 40)
        end = self.chance.choice([None, start + 10, start + 25, start + 50])
        body = {"start": start, "end": end, "label": CLASSES[int(start // 60) % len(CLASSES)]}
        self.labels.append((stream, self.call("POST", f"/streams/{stream}/labels", body)[0].json()["id"]))

    def do_edit_label(self, _):
        if self.labels:
            route = "/streams/{}/labels/{}".format(*self.chance.choice(self.labels[-9:]))
            self.call(
                *self.chance.choice(
                    [("DELETE", route), ("POST", f"{route}/restore"), ("PATCH", route, {"label": "normal"})]
                )
            )

    def do_backfill(self, stream):
        times = sorted(self.clocks[stream] * self.chance.uniform(0.8, 1) for _ in range(5))
        self.call("POST", f"/streams/{stream}/samples", {"sensors": {"flow": {"t": times, "v": [0.5] * 5}}})

    def do_rename(self, _):
        self.change_model("PATCH", "/classes/leak", {"name": self.chance.choice(["drip", "Leak"])})

    def do_rebuild(self, _):
        self.change_model(
            "PUT", "?rebuild=true&discard=true", {"window": self.chance.choice([2, 3]), "hop": 1}
        )

    def do_learn(self, _):
        levels = self.chance.choices(range(len(CLASSES)), k=self.chance.choice([1, 3, 30]))
        rows = [{"x": {"flow mean": self.chance.gauss(level, 0.1)}, "y": CLASSES[level]} for level in levels]
        self.call("POST", "/learn", rows)

    def do_delete_stream(self, stream):
        self.call("DELETE", f"/streams/{stream}")

    def do_read(self, stream):
        recent = f"?start={self.clocks[stream] - 100}"
        for route in (
            *READS,
            *(f"/streams/{stream}/{part}{recent}" for part in ("labels", "predictions", "samples")),
        ):
            self.call("GET", route)


def difference(seen, wanted):
    first = max(sum(1 for _ in takewhile(bool, map(eq, seen, wanted, strict=False))) - 200, 0)
    return f"{seen[first : first + 600]}\n{wanted[first : first + 600]}"


def run(folder, kills, seed=0):
    """Return the clients, which have checked every reply, and the seconds that each restart took."""
    chance, restarts = random.Random(seed), []
    alive, finished = threading.Event(), threading.Event()
    with (
        ServerProcess(Path(folder, "reference"), **PATIENT) as reference,
        ServerProcess(Path(folder, "victim"), **PATIENT) as victim,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        alive.set()
        clients = [
            Client(seed * CLIENTS + number, reference.url, victim.url, alive) for number in range(CLIENTS)
        ]
        scripts = [pool.submit(client.run, finished) for client in clients]
        try:
            while len(restarts) < kills and not any(script.done() for script in scripts):
                due = sum(client.requests for client in clients) + chance.randrange(5, 300)
                while sum(client.requests for client in clients) < due and not any(s.done() for s in scripts):
                    time.sleep(0.01)
                alive.clear()
                victim.kill()
                assert "Traceback" not in victim.log, victim.log
                # A short journal makes kills land inside snapshots too.
                victim.settings["journal_seconds"] = chance.choice([0.5, 0.02, 0.002])
                started = time.perf_counter()
                victim.start()
                restarts.append(time.perf_counter() - started)
                alive.set()
        except BaseException:
            for client in clients:
                client.victim.close()
            raise
        finally:
            finished.set()
            alive.set()
        return [script.result() for script in scripts], restarts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clients, restarts = run(folder, options.kills, options.seed)
    print(f"{len(restarts)} kills cut off {sum(client.interrupted for client in clients)} requests.")
    print(f"All {sum(client.requests for client in clients):,} requests left the two servers alike.")
    print(
        f"Restarts took {statistics.median(restarts):.1f} s at the median and {max(restarts):.1f} s at most."
    )


if __name__ == "__main__":
    main()
