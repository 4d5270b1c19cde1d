"""A real server as a child process, for the demo, the tests and the benchmarks."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Self

from stream_fmm.errors import StreamFMMError

_READY = "Listening on "
_PREFIX = "STREAM_FMM_"
_STOP_SECONDS = 60


class LaunchError(StreamFMMError):
    """The server ended before it was ready. The message is its log."""


class ServerProcess:
    """Listens on a free loopback port, keeps that port when started again, and ends when its parent does.

    The keywords are fields of `Settings`. The parent's own `STREAM_FMM_*` variables are not passed on.
    """

    def __init__(self, data_dir: str | os.PathLike[str], **settings: Any) -> None:
        self.data_dir = Path(data_dir)
        self.settings = {"port": 0} | {name: value for name, value in settings.items() if value is not None}
        self.program = ["-P", "-m", "service.cli"]
        self.url = ""
        self.log = ""
        """What the server logged, once it has ended."""
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        assert self._process is not None, "the server is not running"
        return self._process.pid

    def start(self) -> Self:
        """Return once the server is ready."""
        self._log_file = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (closed when it ends)
        self._process = process = subprocess.Popen(
            [sys.executable, *self.program, "serve", "--stop-with-input"],
            env=self._environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log_file,
            text=True,
            start_new_session=True,
        )
        assert process.stdout is not None
        try:
            ready = next((line for line in process.stdout if line.startswith(_READY)), None)
        except BaseException:
            self.kill()
            raise
        if ready is None:
            self._end(None)
            raise LaunchError(self.log.strip())
        self.url = ready.removeprefix(_READY).strip()
        self.settings["port"] = int(self.url.rpartition(":")[2])
        return self

    def stop(self) -> int | None:
        """Send SIGTERM and return the exit status, or None if it was not running."""
        return self._end(signal.SIGTERM)

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def _environment(self) -> dict[str, str]:
        inherited = {
            name: value for name, value in os.environ.items() if not name.upper().startswith(_PREFIX)
        }
        settings = {**self.settings, "data_dir": self.data_dir}
        return inherited | {_PREFIX + name.upper(): str(value) for name, value in settings.items()}

    def _end(self, number: signal.Signals | None) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with process, self._log_file as log:
            try:
                if number is not None:
                    process.send_signal(number)
                process.wait(_STOP_SECONDS)
            finally:
                process.kill()
            log.seek(0)
            self.log = log.read()
        return process.returncode


def stop_with_input() -> None:
    """For the child. The parent holds the other end of standard input, which closes however it ends."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
