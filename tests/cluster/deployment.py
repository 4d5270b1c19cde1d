"""A whole cluster on one machine: a Ray head, two worker nodes, and front ends on a database."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from ray.cluster_utils import Cluster

from benchmarks.kills import PATIENT
from service.process.launch import ServerProcess
from tests.cluster.isolation import require_isolation
from tests.cluster.postgres import query
from tests.servers import connect
from tests.service.waiting import eventually

WORKERS = 2

# As in docker-compose.yml. With Ray's defaults, a lost node goes unnoticed for 15 seconds or more.
HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 1_000,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 2_000,
    "health_check_failure_threshold": 3,
}


def send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Deployment:
    """The head offers no CPU, so the owners run on the workers."""

    def __init__(self, postgres, fronts=2, owners=2):
        self.postgres = postgres
        self.database = postgres.new_database()
        settings = {"database": self.database, "owners": owners, **PATIENT}
        self.fronts = [ServerProcess("unused", **settings) for _ in range(fronts)]
        self.ray = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def urls(self):
        return [front.url for front in self.fronts]

    def start(self):
        require_isolation()
        self.ray = Cluster(shutdown_at_exit=False)
        self.ray.add_node(num_cpus=0, include_dashboard=False, _system_config=dict(HEALTH_CHECKS))
        for _ in range(WORKERS):
            self.add_worker()
        self.start_fronts()

    def start_fronts(self, **settings):
        """All at once, so that they race to make the tables and the owners."""
        for front in self.fronts:
            front.settings |= {"ray": self.ray.address, **settings}
        with ThreadPoolExecutor() as threads:
            list(threads.map(ServerProcess.start, self.fronts))

    def kill(self):
        """As a power cut would end them."""
        for front in self.fronts:
            front.kill()
        if self.ray is not None:
            send(signal.SIGKILL, [p for node in self.ray.list_all_nodes() for p in self.processes(node)])
            self.ray.shutdown()
            self.ray = None

    def connect(self, front):
        return connect(self.fronts[front].url)

    def wait_until_healthy(self):
        for url in self.urls:
            with connect(url) as http:
                eventually(lambda: http.get("/healthz").status_code == 200, seconds=120)

    def restart_database(self):
        """It stays down for long enough that every front end notices."""
        self.postgres.crash()
        time.sleep(1)
        self.postgres.start()

    def add_worker(self):
        self.ray.add_node(num_cpus=1)

    def kill_worker(self, node):
        send(signal.SIGKILL, self.processes(node))
        self.ray.remove_node(node, allow_graceful=False)

    def processes(self, node):
        found = []
        for started in node.all_processes.values():
            for entry in started:
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(entry.process.pid)
                    found += [process, *process.children(recursive=True)]
        return found

    def owners(self, node):
        """The processes of the node's actors."""
        found = []
        for process in self.processes(node):
            with suppress(psutil.NoSuchProcess):
                if process.name().startswith("ray::OwnerActor"):
                    found.append(process)
        return found

    def busiest_worker(self):
        return max(self.ray.worker_nodes, key=lambda node: len(self.owners(node)))

    def epochs(self):
        rows = query(self.database, "SELECT epoch FROM owners, pool WHERE slot < size ORDER BY slot")
        return [epoch for (epoch,) in rows]

    def command(self, name, *flags):
        """The arguments that run a command of `stream-fmm` on this cluster."""
        cluster = ["--ray", self.ray.address, "--database", self.database]
        return [sys.executable, "-m", "service.cli", name, *cluster, *flags]

    def environment(self, **variables):
        """A front end is refused unless its settings are the owners'."""
        patient = {f"STREAM_FMM_{name.upper()}": str(value) for name, value in PATIENT.items()}
        return os.environ | patient | variables

    def run(self, name, *flags, **variables):
        environment = self.environment(**variables)
        return subprocess.run(
            self.command(name, *flags), env=environment, capture_output=True, text=True, timeout=120
        )

    def ray_files(self):
        return [path for path in Path(os.environ["RAY_TMPDIR"]).rglob("*") if path.is_file()]
