"""The servers that the benchmarks measure, and the loads that ours and the peers both take."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count

import httpx

from benchmarks.speed import http_load as load
from benchmarks.speed.http_load import CONNECTIONS, drive
from service.process.launch import ServerProcess

SECONDS = 2
STEPS_TAUGHT = 50
ROWS_TAUGHT = 1_000

_names = count()


@contextmanager
def our_server(**settings):
    """Its store is in the current folder, as the temporary one may be in memory, where a sync costs nothing."""
    with (
        tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as folder,
        ServerProcess(folder, **settings) as server,
    ):
        yield server


@contextmanager
def peer_server(path, learner):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", f"{path.stem}:app", "--app-dir", path.parent]
        command += ["--no-access-log", "--log-level", "warning", "--port", str(listener.getsockname()[1])]
    with subprocess.Popen(command, env=os.environ | {"PEER": learner}) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", int(command[-1]))):
                        break
                time.sleep(0.1)
            yield Target(int(command[-1]))
        finally:
            process.kill()


def settle(read_model):
    """Wait until a model's work in the background is done."""
    while read_model().get("rebuilding") is not None:
        time.sleep(0.01)


class Target:
    """A server under load."""

    def __init__(self, port):
        self.port = port
        url, headers = f"http://127.0.0.1:{port}/v1/models/", {"content-type": "application/json"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)

    def new_model(self, setup):
        self.http.put(name := f"m{next(_names)}", json=setup).raise_for_status()
        return name

    def taught_model(self, hop=1.0):
        name = self.new_model(load.setup(hop))
        for level, label in enumerate(["normal", "leak", "wear"]):
            stream = f"{name}/streams/teacher{level}"
            for step in range(STEPS_TAUGHT):
                self.http.post(f"{stream}/samples", content=load.columns(step, level)).raise_for_status()
            labelled = {"start": load.ORIGIN, "end": load.end_of(STEPS_TAUGHT - 1), "label": label}
            self.http.post(f"{stream}/labels", json=labelled).raise_for_status()
        settle(lambda: self.http.get(name).json())
        return name

    def rows_model(self, bodies):
        name = self.new_model({})
        for body in bodies[:ROWS_TAUGHT]:
            self.http.post(f"{name}/learn", content=body).raise_for_status()
        return name

    def samples(self, model, body=load.columns, streams=CONNECTIONS, seconds=SECONDS, **options):
        each, tag = streams // CONNECTIONS, next(_names)

        def request(connection, number):
            step, stream = number // each, f"{tag}-{connection}-{number % each}"
            query = f"?complete_until={load.end_of(step)}" if body is load.arrow else ""
            return f"/v1/models/{model}/streams/{stream}/samples{query}", body(step)

        return drive(self.port, request, seconds, **options)

    def lines(self, model):
        path, first = f"/api/v2/write?bucket={model}", next(_names) * CONNECTIONS
        return drive(self.port, lambda link, number: (path, load.lines(number, first + link)), SECONDS)

    def rows(self, model, route, bodies, seconds=SECONDS, **options):
        path = f"/v1/models/{model}/{route}"

        def request(connection, number):
            return path, bodies[(number * CONNECTIONS + connection) % len(bodies)]

        return drive(self.port, request, seconds, **options)
