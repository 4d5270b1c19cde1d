"""What can be checked of the image without building it."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_lock_pins_every_dependency_within_its_range():
    _, command, *lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [Requirement(line) for line in lines]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(text)
        version = versions.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"{text} is not pinned. Run: {command.strip('# ')}"


def test_the_health_check_needs_no_token_and_fails_without_a_server(start_server):
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    line = next(line for line in dockerfile.splitlines() if line.startswith("HEALTHCHECK"))
    _, *arguments = json.loads(line.partition(" CMD ")[2])
    server = start_server(token="a-token-that-the-check-lacks")
    environment = os.environ | {"STREAM_FMM_PORT": str(server.settings["port"])}

    def check():
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True).returncode

    assert check() == 0
    server.stop()
    assert check() == 1
