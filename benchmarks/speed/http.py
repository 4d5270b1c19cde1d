"""The HTTP service, with default settings and storage on, beside an in-memory FastAPI service."""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import psutil

from benchmarks.report import print_table
from benchmarks.speed import http_load as load
from benchmarks.speed.http_load import CONNECTIONS, SAMPLES_A_REQUEST, drive
from service.process.launch import ServerProcess

SECONDS = 4
STEPS = 400
CLASSES = 3
STEPS_TAUGHT = 50
WIDTH = 20
IDLE_STREAMS = 2_000

_JSON = {"content-type": "application/json"}
_names = count()


class Target:
    """A server under load. The peer needs no PUT, and takes a label in the query."""

    def __init__(self, port, ours):
        self.port, self.ours = port, ours
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=_JSON, timeout=60, trust_env=False
        )

    def new_model(self, setup):
        name = f"m{next(_names)}"
        if self.ours:
            self.http.put(f"/v1/models/{name}", json=setup).raise_for_status()
        return name

    def taught_model(self, hop=1.0):
        name = self.new_model(load.setup(hop))
        for level in range(CLASSES):
            stream = f"/v1/models/{name}/streams/teacher{level}"
            if self.ours:
                self.http.post(f"{stream}/labels", json={"start": 0, "label": str(level)}).raise_for_status()
            for step in range(STEPS_TAUGHT):
                self.http.post(
                    f"{stream}/samples?label={level}", content=load.columns(step, level)
                ).raise_for_status()
        return name

    def samples(
        self, body=load.columns, streams=CONNECTIONS, hop=1.0, model=None, seconds=SECONDS, rate=None
    ):
        model, each, tag = model or self.taught_model(hop), streams // CONNECTIONS, next(_names)

        def request(connection, number):
            return f"/v1/models/{model}/streams/{tag}-{connection}-{number % each}/samples", body(
                number // each
            )

        return drive(self.port, request, seconds, rate)

    def lines(self):
        path = f"/api/v2/write?bucket={self.taught_model()}"
        return drive(self.port, lambda connection, number: (path, load.lines(number, connection)), SECONDS)

    def rows(self, model, route, bodies, **options):
        path = f"/v1/models/{model}/{route}"

        def request(connection, number):
            return path, bodies[(number * CONNECTIONS + connection) % len(bodies)]

        return drive(self.port, request, SECONDS, **options)

    def learn_and_predict(self, bodies):
        """Predictions come from a model that has learned the same thousand rows on either server."""
        taught = self.new_model({})
        for body in bodies[:1_000]:
            self.http.post(f"/v1/models/{taught}/learn", content=body).raise_for_status()
        return self.rows(self.new_model({}), "learn", bodies), self.rows(taught, "predict", bodies), taught


@contextmanager
def _peer():
    command = [sys.executable, "-m", "benchmarks.speed.http_peer"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as process:
        try:
            yield Target(int(process.stdout.readline()), ours=False)
        finally:
            process.kill()


def _ratio(work, ours, other, name, scale=1):
    rates = f"{ours.rate * scale:,.0f}", f"{other.rate * scale:,.0f} ({name})"
    return work, *rates, f"{ours.rate / other.rate:.2f}"


def _at_peak(ours, bodies):
    """Print the rates, and return the runs at half of them."""
    with _peer() as peer:
        peer_samples = peer.samples()
        peer_learn, peer_predict, _ = peer.learn_and_predict(bodies)
    model = ours.taught_model()
    samples = ours.samples(model=model)
    learn, predict, taught = ours.learn_and_predict(bodies)
    # The first run had half its own length of history on average, and the last will have over ten times that.
    ours.samples(model=model, seconds=4 * SECONDS)
    variants = {
        "Samples as line protocol": ours.lines(),
        "Samples in rows": ours.samples(load.rows),
        "Samples, ten times the streams": ours.samples(streams=10 * CONNECTIONS),
        "Samples, ten times the history": ours.samples(model=model),
        "Samples, ten hops a window": ours.samples(hop=0.1),
    }
    rows = [
        _ratio("Samples in columns", samples, peer_samples, "peer", SAMPLES_A_REQUEST),
        _ratio(f"Single-row /learn, {WIDTH} features", learn, peer_learn, "peer"),
        _ratio(f"Single-row /predict, {WIDTH} features", predict, peer_predict, "peer"),
        *(_ratio(work, run, samples, "columns", SAMPLES_A_REQUEST) for work, run in variants.items()),
    ]
    print_table(
        f"HTTP on {CONNECTIONS} connections", ["Work, a second", "stream-fmm", "Against", "Ratio"], rows
    )
    return {
        "Samples, at half of peak load": ours.samples(rate=samples.rate / 2),
        "/learn, at half of peak load": ours.rows(ours.new_model({}), "learn", bodies, rate=learn.rate / 2),
        "/predict, at half of peak load": ours.rows(taught, "predict", bodies, rate=predict.rate / 2),
    }


def _idle_kilobytes(ours, pid):
    """The growth from a second lot of streams, as the first lot also fills the store's cache."""
    model, sizes = ours.new_model(load.setup()), []

    def request(connection, number):
        path = f"/v1/models/{model}/streams/{len(sizes)}-{connection}-{number}/samples"
        return (path, load.columns(0)) if number < IDLE_STREAMS // 4 else None

    for _ in range(2):
        drive(ours.port, request, connections=4)
        sizes.append(psutil.Process(pid).memory_info().rss)
    return (sizes[1] - sizes[0]) / IDLE_STREAMS / 1000


def main():
    bodies = load.feature_rows(20_000, WIDTH)
    for step in range(STEPS):
        load.columns(step), load.rows(step // 2), load.lines(step // 2, 0)
    # The temporary folder may be in memory, where a sync costs nothing.
    with (
        tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as folder,
        ServerProcess(folder) as server,
    ):
        server.stop()
        started = time.perf_counter()
        ours = Target(server.start().settings["port"], ours=True)
        ready = time.perf_counter() - started
        idle = _idle_kilobytes(ours, server.pid)
        latencies = _at_peak(ours, bodies)
        wide = load.feature_rows(4_000, 300)
        latencies["/learn at 300 features, one connection"] = ours.rows(
            ours.new_model({}), "learn", wide, connections=1
        )
    rows = [(work, *(f"{run.milliseconds(p):.1f}" for p in (50, 99, 100))) for work, run in latencies.items()]
    print_table("Milliseconds a request", ["Work", "p50", "p99", "Longest"], rows)
    print(f"\nThe server is ready in {ready:.1f} s. An idle stream of 8 sensors holds {idle:.0f} kB.")


if __name__ == "__main__":
    main()
