"""The cost of the hop to Ray and PostgreSQL, what this machine's cores allow, and the time to recover.

It needs the `cluster` extra, psutil, pytest and Debian's PostgreSQL, and runs as root:

    .ci/isolated python -m benchmarks.cluster [speed] [recovery]
"""

import argparse
import os
import statistics
import tempfile
from contextlib import suppress
from functools import partial
from itertools import count

import psutil

from benchmarks.kills import PATIENT
from benchmarks.report import print_table
from benchmarks.speed import http_load as load
from benchmarks.speed.http import STEPS, WIDTH
from benchmarks.speed.http_load import CONNECTIONS, SAMPLES_A_REQUEST, drive
from benchmarks.speed.servers import Target
from service.cluster.messages import slot_of
from service.process.launch import ServerProcess
from tests.cluster import drills
from tests.cluster.deployment import Deployment
from tests.cluster.postgres import Postgres

SECONDS = 4
OWNERS = 2
MODELS = 8

_streams = count()


class Workloads:
    """Requests to one server, on taught models that are spread evenly over the slots."""

    def __init__(self, server):
        self.target = Target(server.settings["port"])
        self.bodies = load.feature_rows(2_000, WIDTH)
        by_slot = [[] for _ in range(OWNERS)]
        while min(map(len, by_slot)) < MODELS // OWNERS:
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


def latencies(alone, together):
    for name, run in {
        "/predict, one row": lambda work: work.rows("predict", 1),
        "/learn, one row": lambda work: work.rows("learn", 1),
        f"{SAMPLES_A_REQUEST:,} samples": lambda work: work.samples(1),
    }.items():
        one, many = run(alone).milliseconds(50), run(together).milliseconds(50)
        yield name, f"{one:.2f}", f"{many:.2f}", f"{many - one:.2f}"


def rates(alone, together, parts):
    for name, run in {
        "/predict, one row": lambda work: work.rows("predict", CONNECTIONS),
        "/learn, one row": lambda work: work.rows("learn", CONNECTIONS),
        f"{SAMPLES_A_REQUEST:,} samples, one model": lambda work: work.samples(CONNECTIONS),
        f"{SAMPLES_A_REQUEST:,} samples, {MODELS} models": lambda work: work.samples(CONNECTIONS, MODELS),
    }.items():
        one = run(alone).rate
        many, cpu = measure(partial(run, together), parts)
        shares = (f"{milliseconds:.2f}" for milliseconds in cpu.values())
        yield name, f"{one:,.0f}", f"{many.rate:,.0f}", f"{many.rate / one:.2f}", *shares


def speed(single, cluster):
    for step in range(10 * STEPS):
        load.columns(step)
    alone, together = Workloads(single), Workloads(cluster.fronts[0])
    owners = [owner for node in cluster.ray.worker_nodes for owner in cluster.owners(node)]
    parts = {
        "Front end": [psutil.Process(cluster.fronts[0].pid)],
        "Owners": owners,
        "PostgreSQL": cluster.postgres.processes(),
    }
    print_table(
        "Median milliseconds a request, on one connection",
        ["Request", "One process", "Cluster", "The hop"],
        latencies(alone, together),
    )
    print_table(
        f"Requests a second on {CONNECTIONS} connections, and each part's milliseconds of CPU a request",
        ["Request", "One process", "Cluster", "Ratio", *parts],
        rates(alone, together, parts),
    )
    megabytes = statistics.mean(owner.memory_info().rss for owner in owners) / 1e6
    print(f"\nAn owner's process holds {megabytes:.0f} MB. This machine has {os.cpu_count()} cores.")


def recovery(single, cluster):
    def row(fault):
        report = drills.drill(cluster, single.url, fault)
        name = fault.__name__.replace("_", " ").capitalize()
        return name, f"{report.outage:.1f}", f"{report.slowest_refusal:.1f}", report.requests

    header = ["Fault", "Seconds to recover", "Slowest 503, seconds", "Requests compared"]
    print_table("Faults under traffic", header, map(row, drills.FAULTS))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["speed", "recovery"])
    parts = [{"speed": speed, "recovery": recovery}[name] for name in parser.parse_args().parts]
    with (
        Postgres() as postgres,
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        ServerProcess(folder, **PATIENT) as single,
        Deployment(postgres, owners=OWNERS) as cluster,
    ):
        for part in parts:
            part(single, cluster)


if __name__ == "__main__":
    main()
