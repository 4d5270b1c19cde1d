"""From `stream-fmm serve`, freshly installed from a wheel, to a first taught answer; and the same once more.

Run as `python -m benchmarks.speed.first_start` in the repository. It needs `uv`. Installing is not timed, and
compiles the libraries' bytecode as pip does. Each start has an empty store.
"""

import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.report import print_table
from benchmarks.speed import http_load as load
from benchmarks.speed.servers import Target

LATER_STARTS = 3


def install(folder: Path) -> Path:
    for command in (
        ["build", "--wheel", "--out-dir", folder],
        ["venv", "--python", sys.executable, folder / "venv"],
    ):
        subprocess.run(["uv", "--quiet", *command], check=True)
    options = ["--compile-bytecode", "--python", folder / "venv", "--constraint", "requirements.lock"]
    subprocess.run(["uv", "--quiet", "pip", "install", *options, *folder.glob("*.whl")], check=True)
    return folder / "venv" / "bin" / "stream-fmm"


def taught_answer(program: Path, store: Path) -> tuple[float, float]:
    """The seconds that pass, and those of processor time that the server uses."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    settings = {
        "PATH": os.defpath,
        "HOME": store.parent,
        "STREAM_FMM_DATA_DIR": store,
        "STREAM_FMM_PORT": str(port),
    }
    target, used, started = Target(port), _children_seconds(), time.perf_counter()
    with subprocess.Popen(
        [program, "serve"],
        cwd=store.parent,
        env=settings,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if target.http.get(f"http://127.0.0.1:{port}/v1/models").is_success:
                        break
                time.sleep(0.05)
            reply = target.http.post(f"{target.taught_model()}/streams/new/samples", content=load.columns(0))
            seconds = time.perf_counter() - started
            assert reply.json()["predictions"][-1]["label"] == "normal", reply.text
        finally:
            server.terminate()
    return seconds, _children_seconds() - used


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        program = install(folder := Path(name))
        first, *others = (taught_answer(program, folder / f"store{n}") for n in range(1 + LATER_STARTS))
    later = sorted(others)[len(others) // 2]
    rows = [
        [clock, f"{one:.1f}", f"{other:.1f}", f"{one / other:.1f}x"]
        for clock, one, other in zip(("Elapsed", "Processor"), first, later, strict=True)
    ]
    print_table("To a first taught answer", ["Time", "First start (s)", "Later start (s)", "Ratio"], rows)


if __name__ == "__main__":
    main()
