"""The cost of the hop to Ray and PostgreSQL, what this machine's cores allow, and the time to recover.

It needs the `cluster` extra, psutil, pytest and Debian's PostgreSQL, and runs as root:

    .ci/isolated python -m benchmarks.cluster [speed] [recovery]
"""

import argparse
import os
import statistics
import tempfile
from contextlib import suppress
from itertools import count

import psutil

from benchmarks.speed import http_load as load
from benchmarks.speed.http import STEPS, WIDTH, Target
from benchmarks.speed.http_load import CONNECTIONS, SAMPLES_A_REQUEST, drive
from service.cluster.messages import slot_of
from service.launch import ServerProcess
from tests.cluster import drills
from tests.cluster.deployment import Deployment
from tests.cluster.postgres import Postgres

SECONDS = 4
OWNERS = 2

_streams = count()


class Workloads:
    """Requests to one server, on taught models that are spread evenly over the slots."""

    def __init__(self, server):
        self.target = Target(server.settings["port"], ours=True)
        self.bodies = load.feature_rows(2_000, WIDTH)
        by_slot = [[] for _ in range(OWNERS)]
        while min(map(len, by_slot)) < 8 // OWNERS:
            model = self.target.taught_model()
            by_slot[slot_of(model, OWNERS)].append(model)
        self.models = [model for models in zip(*by_slot, strict=False) for model in models]
        self.rows_model = self.target.new_model({})
        self.rows("learn", CONNECTIONS)

    def rows(self, route, connections):
        return self.target.rows(self.rows_model, route, self.bodies, connections=connections)

    def samples(self, connections, models=1):
        tag = next(_streams)

        def request(connection, number):
            model = self.models[connection % models]
            return f"/v1/models/{model}/streams/{tag}-{connection}/samples", load.columns(number)

        return drive(self.target.port, request, SECONDS, connections=connections)


def cpu_seconds(processes):
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def measure(run, parts):
    """The load that was served, and each part's milliseconds of CPU for a request."""
    before = {name: cpu_seconds(processes) for name, processes in parts.items()}
    served = run()
    requests = len(served.latencies)
    return served, {name: 1000 * (cpu_seconds(parts[name]) - before[name]) / requests for name in parts}


def speed(single, cluster):
    for step in range(10 * STEPS):
        load.columns(step)
    alone, together = Workloads(single), Workloads(cluster.fronts[0])
    print("| Median milliseconds, one connection | One process | Cluster | The hop |\n|---|---|---|---|")
    for name, run in {
        "/predict, one row": lambda work: work.rows("predict", 1),
        "/learn, one row": lambda work: work.rows("learn", 1),
        f"{SAMPLES_A_REQUEST:,} samples": lambda work: work.samples(1),
    }.items():
        one, many = run(alone).milliseconds(50), run(together).milliseconds(50)
        print(f"| {name} | {one:.2f} | {many:.2f} | {many - one:.2f} |")
    owners = [owner for node in cluster.ray.worker_nodes for owner in cluster.owners(node)]
    parts = {
        "front end": [psutil.Process(cluster.fronts[0].pid)],
        "owners": owners,
        "PostgreSQL": cluster.postgres.processes(),
    }
    print(f"\n| Requests a second, {CONNECTIONS} connections | One process | Cluster | Ratio |", end="")
    print(f" CPU ms a request: {', '.join(parts)} |\n|---|---|---|---|---|")
    for name, run in {
        "/predict, one row": lambda work: work.rows("predict", CONNECTIONS),
        "/learn, one row": lambda work: work.rows("learn", CONNECTIONS),
        f"{SAMPLES_A_REQUEST:,} samples, one model": lambda work: work.samples(CONNECTIONS),
        f"{SAMPLES_A_REQUEST:,} samples, eight models": lambda work: work.samples(CONNECTIONS, 8),
    }.items():
        one = run(alone).rate
        many, cpu = measure(lambda run=run: run(together), parts)
        shares = ", ".join(f"{milliseconds:.2f}" for milliseconds in cpu.values())
        print(f"| {name} | {one:,.0f} | {many.rate:,.0f} | {many.rate / one:.2f} | {shares} |")
    megabytes = statistics.mean(owner.memory_info().rss for owner in owners) / 1e6
    print(f"\nAn owner's process holds {megabytes:.0f} MB. This machine has {os.cpu_count()} cores.\n")


def recovery(single, cluster):
    print("| Fault | Seconds to recover | Slowest 503, seconds | Requests compared |\n|---|---|---|---|")
    for fault in drills.FAULTS:
        report = drills.drill(cluster, single.url, fault)
        name = fault.__name__.replace("_", " ").capitalize()
        print(f"| {name} | {report.outage:.1f} | {report.slowest_refusal:.1f} | {report.requests:,} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["speed", "recovery"])
    parts = [{"speed": speed, "recovery": recovery}[name] for name in parser.parse_args().parts]
    with (
        Postgres() as postgres,
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        ServerProcess(folder) as single,
        Deployment(postgres, owners=OWNERS) as cluster,
    ):
        for part in parts:
            part(single, cluster)


if __name__ == "__main__":
    main()
