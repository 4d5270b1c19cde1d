"""docs/files.md names every flag."""

import re
from pathlib import Path

import pytest

from tests.cli.running import invoke

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("command", ["evaluate", "replay"])
def test_every_flag_is_documented(command):
    flags = set(re.findall(r"^  (--[a-z-]+)", invoke(command, "--help"), re.M))
    assert len(flags) > 15
    assert flags <= set(re.findall(r"--[a-z-]+", (DOCS / "files.md").read_text("utf-8")))
