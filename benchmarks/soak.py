"""Sends 100 million samples over 1,000 streams to one server, and watches its memory and its disk.

One stream in fifty has an open label, so the learner keeps learning. Retention is cut to what the run can
fill. At the end the server is killed, and its recovery is timed.

    python -m benchmarks.soak
"""

import argparse
import tempfile
import time

import httpx
import psutil

from benchmarks.report import print_table
from benchmarks.speed import http_load as load
from benchmarks.speed.servers import settle
from service.process.launch import ServerProcess

STREAMS = 1_000
CONNECTIONS = 50
CLASSES = 3
REPORTS = 10
RETENTION = {
    "retention_bytes": 64 << 20,
    "labelled_bytes": 64 << 20,
    "alarms_kept": 1_000,
}
MODEL = "/v1/models/soak"


def send(port, steps):
    """One request from every stream for each step."""
    each = STREAMS // CONNECTIONS

    def request(connection, number):
        if number == len(steps) * each:
            return None
        stream = connection * each + number % each
        return f"{MODEL}/streams/{stream}/samples", load.columns(steps[number // each], stream % CLASSES)

    return load.drive(port, request, connections=CONNECTIONS)


def stages(server, steps):
    for stage in range(1, REPORTS + 1):
        measured = send(server.settings["port"], range((stage - 1) * steps, stage * steps))
        samples = stage * steps * STREAMS * load.SAMPLES_A_REQUEST
        memory = psutil.Process(server.pid).memory_info().rss
        disk = sum(path.stat().st_size for path in server.data_dir.iterdir())
        yield [f"{figure / 1e6:.0f}" for figure in (samples, memory, disk)] + [f"{measured.rate:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--millions", type=int, default=100, help="a multiple of ten")
    steps = parser.parse_args().millions * 10**6 // (STREAMS * load.SAMPLES_A_REQUEST * REPORTS)
    with (
        tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as folder,
        ServerProcess(folder, **RETENTION) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http,
    ):
        http.put(MODEL, json=load.setup()).raise_for_status()
        for stream in range(0, STREAMS, 50):
            label = {"start": 0, "label": f"class {stream % CLASSES}"}
            http.post(f"{MODEL}/streams/{stream}/labels", json=label).raise_for_status()
        header = ["Million samples", "Memory, MB", "Disk, MB", "Requests a second"]
        print_table("Soak", header, stages(server, steps))
        settle(lambda: http.get(MODEL).json())
        before = [http.get(MODEL + route).json() for route in ("", "/streams")]
        server.kill()
        started = time.perf_counter()
        server.start()
        seconds = time.perf_counter() - started
        assert [http.get(MODEL + route).json() for route in ("", "/streams")] == before
    accepted = sum(health["accepted"] for s in before[1]["streams"] for health in s["sensors"].values())
    print(f"\n{accepted:,} samples were accepted and {before[0]['learned']:,} windows learned.")
    print(f"After SIGKILL, the server was back with the same state in {seconds:.1f} s.")


if __name__ == "__main__":
    main()
