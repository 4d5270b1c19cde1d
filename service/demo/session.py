"""One run of the demo, from starting its server to removing its data."""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from rich.console import Console

from service.demo.story import SURPRISE_EVERY_SECONDS, Story
from service.process.launch import ServerProcess
from stream_fmm.client import Client


def run(live: bool = False, port: int | None = None, seed: int = 0) -> None:
    """Stream an hour of a fleet into a temporary server. With `live`, go on until interrupted."""
    console = Console(highlight=False, markup=False)
    with _interruptible(), ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="stream-fmm-demo-"))
        console.print("Starting a server. The first start compiles its kernels, which takes a while.")
        server = stack.enter_context(ServerProcess(folder, port=port or 0))
        console.print(
            "Streaming an hour of simulated pumps over HTTP: "
            "vibration at 100 Hz, pressure and flow at 10 Hz, temperature at 1 Hz."
        )
        story = Story(console, stack.enter_context(Client(server.url)), seed)
        story.tell()
        if live:
            _invite(console, server.url)
            with suppress(KeyboardInterrupt):
                story.go_on()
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


def _invite(console: Console, url: str) -> None:
    console.print(
        f"\nName that alarm on the dashboard's first page. Another pump gets the same fault every "
        f"{SURPRISE_EVERY_SECONDS // 60} minutes. Ctrl-C stops the demo and deletes its data."
    )
    console.print(f"\nDashboard: {url}/", style="bold", soft_wrap=True)
