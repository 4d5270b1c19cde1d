"""The HTTP service, with default settings and every write synced, beside an in-memory FastAPI service.

The two take turns, and each figure is the median of the runs.
"""

import argparse
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.report import print_table
from benchmarks.speed import http_load as load
from benchmarks.speed.http_load import CONNECTIONS, SAMPLES_A_REQUEST, drive
from benchmarks.speed.servers import SECONDS, Target, our_server, peer_server, settle
from stream_fmm.client import Client

STEPS = 400
WIDTH = 18
IDLE_STREAMS = 1_000
PEER_LEARNERS = ("amf", "arf", "gnb")
FAST_HERTZ, FAST_SENSORS = 25_000, ("x", "y", "z", "sound")


def loads(target, bodies):
    """The loads that a peer takes too, each ready to run."""
    samples, rows = target.taught_model(), target.rows_model(bodies)
    return samples, {
        "Samples in JSON": lambda **options: target.samples(samples, **options),
        "Single-row /learn": lambda **options: target.rows(target.new_model({}), "learn", bodies, **options),
        "Single-row /predict": lambda **options: target.rows(rows, "predict", bodies, **options),
    }


def compare(ours, peers, bodies, runs):
    """Print the ratios. Return our loads, and the rate of each."""
    model, own = loads(ours, bodies)
    theirs, rates, rows = {name: loads(peer, bodies)[1] for name, peer in peers.items()}, {}, []
    for work, run in own.items():
        fastest = max(theirs, key=lambda name: theirs[name][work](seconds=SECONDS / 2).rate)
        sides = {work: run, "amf": theirs["amf"][work], fastest: theirs[fastest][work]}
        if "Samples" in work:
            sides["Samples in Arrow"] = lambda: ours.samples(model, load.arrow)
        turns = [{name: side().rate for name, side in sides.items()} for _ in range(runs)]
        rates |= {name: median(turn[name] for turn in turns) for name in sides}
        for name in [name for name in sides if name not in peers]:
            ratios = sorted(turn[name] / turn["amf"] for turn in turns)
            against = [f"{rates['amf']:,.0f}", f"{rates[name] / rates['amf']:.2f}"]
            against += [f"{ratios[0]:.2f} to {ratios[-1]:.2f}", f"{rates[fastest]:,.0f} ({fastest})"]
            rows.append([name, f"{rates[name]:,.0f}", *against, f"{rates[name] / rates[fastest]:.2f}"])
    header = ["Requests a second", "stream-fmm", "Peer, amf", "Ratio", "Range", "Fastest peer", "Ratio"]
    print_table(f"HTTP on {CONNECTIONS} connections", header, rows)
    return own, rates


def times_real_time(url, runs):
    """Four sensors at 25 kHz, a second in each request, through the client, on a model taught three classes."""
    random, ticks, streams = np.random.default_rng(0), np.arange(FAST_HERTZ) / FAST_HERTZ, count()
    seconds = {
        label: [random.normal(size=(4, FAST_HERTZ)) + np.sin(2 * np.pi * hertz * ticks) for _ in range(40)]
        for label, hertz in {"normal": 50, "wear": 900, "rub": 4_000}.items()
    }
    with Client(url) as client:

        def send(stream, label, length):
            started = time.perf_counter()
            for second in range(length):
                start, values = load.ORIGIN + second, seconds[label][second % 40]
                sensors = {name: (start, own) for name, own in zip(FAST_SENSORS, values, strict=True)}
                client.send("fast", stream, sensors, complete_until=start + 1)
            return length / (time.perf_counter() - started)

        client.create_model("fast", dict.fromkeys(FAST_SENSORS, 1 / FAST_HERTZ), window=1)
        for label in seconds:
            send(label, label, 40)
            client.label("fast", label, load.ORIGIN, load.ORIGIN + 40, label)
        settle(lambda: client.model("fast"))
        return median(send(str(next(streams)), "normal", 100) for _ in range(runs))


def other_forms(ours, columns):
    model = ours.taught_model()
    forms = {
        "Line protocol": ours.lines(model),
        "JSON rows": ours.samples(model, load.rows),
        "Ten times the streams": ours.samples(model, streams=10 * CONNECTIONS),
        "Ten hops a window": ours.samples(ours.taught_model(hop=0.1)),
    }
    ours.samples(model, seconds=5 * SECONDS)
    forms["Ten times the history"] = ours.samples(model)
    rows = [
        (form, f"{run.rate * SAMPLES_A_REQUEST:,.0f}", f"{run.rate / columns:.2f}")
        for form, run in forms.items()
    ]
    print_table("Other forms, one run each", ["Form", "Samples a second", "Share of JSON columns"], rows)


def idle_kilobytes(ours, pid):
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="the public data's folder, for the rows of vehicle0"
    )
    parser.add_argument(
        "--peer", type=Path, default=Path(__file__).with_name("http_peer.py"), help="another's file"
    )
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    bodies = (
        load.table_rows(options.data / "tables/vehicle0.csv")
        if options.data
        else load.feature_rows(846, WIDTH)
    )
    for step in range(STEPS):
        load.columns(step), load.arrow(step), load.rows(step // 4), load.lines(step // 4, 0)
    with our_server() as server:
        server.stop()
        started = time.perf_counter()
        ours = Target(server.start().settings["port"])
        ready, idle = time.perf_counter() - started, idle_kilobytes(ours, server.pid)
        with ExitStack() as stack:
            peers = {name: stack.enter_context(peer_server(options.peer, name)) for name in PEER_LEARNERS}
            own, rates = compare(ours, peers, bodies, options.runs)
        print(f"\nFour sensors at 25 kHz: {times_real_time(server.url, options.runs):.0f} times real time.")
        other_forms(ours, rates["Samples in JSON"])
        halved = {work: run(rate=rates[work] / 2) for work, run in own.items()}
    rows = [(work, *(f"{run.milliseconds(p):.1f}" for p in (50, 99, 100))) for work, run in halved.items()]
    print_table("Milliseconds a request, at half of peak load", ["Work", "p50", "p99", "Longest"], rows)
    print(f"\nThe server is ready in {ready:.1f} s. An idle stream of 8 sensors holds {idle:.0f} kB.")


if __name__ == "__main__":
    main()
