"""One run of the demo, from starting its server to removing its data."""

import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from rich.console import Console
from rich.progress import Progress

from service.demo.plant import HISTORY_SECONDS, SURPRISE_EVERY_SECONDS, Plant
from service.demo.report import print_report
from service.demo.simulator import HOP, LOOSE_MOUNT
from service.process.launch import ServerProcess
from stream_fmm.client import Client


def run(live: bool = False, port: int | None = None, seed: int = 0) -> None:
    """Stream half an hour of a fleet into a temporary server. With `live`, go on until interrupted."""
    console = Console(highlight=False, markup=False)
    with _interruptible(), ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="stream-fmm-demo-"))
        console.print("Starting a server. The first start compiles its kernels, which takes a while.")
        server = stack.enter_context(ServerProcess(folder, port=port or 0))
        client = stack.enter_context(Client(server.url))
        # Starting on a window boundary makes a seed's results the same at any time of day.
        now = time.time() // HOP * HOP
        plant = Plant(client, seed, origin=now - HISTORY_SECONDS)
        _send_history(console, plant, now)
        print_report(console, client, plant)
        if live:
            _invite(console, plant, server.url)
            with suppress(KeyboardInterrupt):
                _keep_streaming(plant)
        else:
            console.print("\nTo watch the fleet and label it yourself, run `stream-fmm demo --live`.")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that it too stops the server and removes the data."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _send_history(console: Console, plant: Plant, until: float) -> None:
    console.print(
        f"Streaming {HISTORY_SECONDS // 60} minutes of {len(plant.pumps)} simulated pumps over HTTP: "
        "vibration at 100 Hz, pressure and flow at 10 Hz, temperature at 1 Hz.\n"
    )
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Streaming", total=HISTORY_SECONDS)
        while plant.time < until:
            plant.step(until)
            progress.update(task, completed=HISTORY_SECONDS - (until - plant.time))


def _invite(console: Console, plant: Plant, url: str) -> None:
    console.print(
        f"\nOpen {plant.surprises[0][0]} and drag over the novel stretch to label it. Another pump gets a "
        f"{LOOSE_MOUNT} every {SURPRISE_EVERY_SECONDS // 60} minutes. "
        "Ctrl-C stops the demo and deletes its data."
    )
    console.print(f"\nDashboard: {url}/", style="bold", soft_wrap=True)


def _keep_streaming(plant: Plant) -> None:
    while True:
        time.sleep(max(0.0, plant.time + 1 - time.time()))
        plant.step(max(plant.time + 1, int(time.time())))
