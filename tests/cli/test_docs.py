"""The examples in docs/pipelines.md run, and docs/files.md names every flag."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stream_fmm.client import Client
from stream_fmm.lineprotocol import Mapping, parse
from tests.cli.running import invoke

DOCS = Path(__file__).parents[2] / "docs"
PIPELINES = (DOCS / "pipelines.md").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_examples_run(start_server):
    url = start_server().url
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", PIPELINES, re.DOTALL):
        code = code.replace("http://127.0.0.1:8000", url)
        if language == "sh":
            assert (
                b"204 No Content" in subprocess.run(code, shell=True, capture_output=True, check=True).stdout
            )
        else:
            exec(code, {})
    with Client(url) as client:
        assert client.stream("pumps", "pump 7")["sensors"]["running"]["last_value"] == 1
        assert client.model("fans")["learned"] == 5


def test_the_table_of_mappings_is_true():
    rows = re.findall(
        r"^\| `(\w+,.+)` \| (default|stream tag|sensor) ?`?(.*?)`? \| `(.+)` \| `(.+)` \|$", PIPELINES, re.M
    )
    assert len(rows) == 5
    for line, setting, value, stream, sensor in rows:
        mapping = Mapping(**({setting.replace(" ", "_"): value} if value else {}))
        assert list(parse(line.encode(), mapping=mapping).streams[stream]) == [sensor]


@pytest.mark.parametrize("command", ["evaluate", "replay"])
def test_every_flag_is_documented(command):
    flags = set(re.findall(r"^  (--[a-z-]+)", invoke(command, "--help"), re.M))
    assert len(flags) > 15
    assert flags <= set(re.findall(r"--[a-z-]+", (DOCS / "files.md").read_text("utf-8")))
