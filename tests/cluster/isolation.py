"""The guard that keeps the tests' and the benchmark's Ray away from any network."""

import os
import socket
from pathlib import Path

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


class NotIsolated(RuntimeError):
    def __init__(self, fault):
        super().__init__(f"refusing to start Ray, since {fault}: run this through .ci/isolated")


def require_isolation():
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        raise NotIsolated(f"there is a network interface {others[0]}")
    for name, value in _SETTINGS.items():
        if os.environ.get(name) != value:
            raise NotIsolated(f"{name} is not {value}")
    config = Path.home() / "ray_bootstrap_config.yaml"
    if not (config.exists() and "type: local" in config.read_text()):
        raise NotIsolated(f"{config} does not name a local provider")
    if "RAY_TMPDIR" not in os.environ:
        raise NotIsolated("RAY_TMPDIR is not set")
