"""Faults under traffic.

Seeded clients send every request both to a single process that never fails and to the cluster, where they
repeat it until it is answered. Every reply must be the same, but for the clock. So nothing that
was acknowledged can have been lost, and nothing can have been applied twice.
"""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, cycle
from typing import NamedTuple

import httpx

from benchmarks.kills import Client
from service.cluster.messages import slot_of
from tests.cluster.deployment import send
from tests.service.waiting import eventually

_PAUSE_SECONDS = 0.05
_LONGEST_OUTAGE_SECONDS = 150
_REQUESTS_AROUND_A_FAULT = 25
_seeds = count()


class Report(NamedTuple):
    """`outage` is the longest that a request took with all its repeats, and `slowest_refusal` one 503."""

    requests: int
    repeated: int
    outage: float
    slowest_refusal: float


class Balancer(httpx.HTTPTransport):
    """Takes the front ends in turn. A 503 becomes a lost connection, after which a `Client` tries again."""

    def __init__(self, urls):
        super().__init__()
        self._ports = cycle(httpx.URL(url).port for url in urls)
        self._first_try = None
        self.refusals, self.outage = [], 0.0

    def handle_request(self, request):
        request.url = request.url.copy_with(port=next(self._ports))
        self._first_try = self._first_try or time.monotonic()
        assert time.monotonic() < self._first_try + _LONGEST_OUTAGE_SECONDS, "the cluster never came back"
        try:
            response = self._try(request)
        finally:
            time.sleep(_PAUSE_SECONDS)
        self.outage, self._first_try = max(self.outage, time.monotonic() - self._first_try), None
        return response

    def _try(self, request):
        started = time.monotonic()
        response = super().handle_request(request)
        response.read()
        if response.status_code != 503:
            return response
        assert int(response.headers["Retry-After"]) > 0
        self.refusals.append(time.monotonic() - started)
        raise httpx.TransportError("refused")


def _client(deployment, reference, slot):
    """A client whose model lives in the slot."""
    owners = deployment.fronts[0].settings["owners"]
    seed = next(seed for seed in _seeds if slot_of(f"model {seed}", owners) == slot)
    always = threading.Event()
    always.set()
    client, balancer = Client(seed, reference, deployment.urls[0], always), Balancer(deployment.urls)
    client.victim.close()
    client.victim = httpx.Client(base_url=client.victim.base_url, transport=balancer, timeout=60)
    return client, balancer


def drill(deployment, reference, fault):
    """Run the fault with two clients on each owner. It is given a function that waits for them to advance."""
    slots = 2 * list(range(deployment.fronts[0].settings["owners"]))
    clients, balancers = zip(*(_client(deployment, reference, slot) for slot in slots), strict=True)
    finished = threading.Event()

    def advance():
        goals = [client.requests + _REQUESTS_AROUND_A_FAULT for client in clients]
        for client, goal, script in zip(clients, goals, scripts, strict=True):
            while client.requests < goal:
                if script.done():
                    script.result()
                time.sleep(_PAUSE_SECONDS)

    with ThreadPoolExecutor(len(clients)) as threads:
        scripts = [threads.submit(client.run, finished) for client in clients]
        try:
            advance()
            fault(deployment, advance)
            advance()
        finally:
            finished.set()
    refusals = [seconds for balancer in balancers for seconds in balancer.refusals]
    return Report(
        sum(script.result().requests for script in scripts),
        sum(client.interrupted for client in clients),
        max(balancer.outage for balancer in balancers),
        max(refusals, default=0.0),
    )


@contextmanager
def frozen(processes):
    send(signal.SIGSTOP, processes)
    try:
        yield
    finally:
        send(signal.SIGCONT, processes)


def kill_an_actor(deployment, advance):
    deployment.owners(deployment.busiest_worker())[0].kill()


def kill_a_node(deployment, advance):
    deployment.kill_worker(deployment.busiest_worker())
    advance()
    deployment.add_worker()


def freeze_and_thaw_a_node(deployment, advance):
    """Its owners wake first, after they were replaced and with requests still in their sockets."""
    node = deployment.busiest_worker()
    owners = deployment.owners(node)
    with frozen(deployment.processes(node)):
        advance()
        send(signal.SIGCONT, owners)
        advance()
    eventually(lambda: not deployment.owners(node))
    deployment.kill_worker(node)
    deployment.add_worker()


def restart_the_database(deployment, advance):
    deployment.restart_database()


def restart_everything(deployment, advance):
    deployment.postgres.crash()
    deployment.kill()
    deployment.postgres.start()
    deployment.start()


FAULTS = (kill_an_actor, kill_a_node, freeze_and_thaw_a_node, restart_the_database, restart_everything)
