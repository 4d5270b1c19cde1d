"""docs/pipelines.md is true."""

import re
import subprocess
from pathlib import Path

from stream_fmm.client import Client
from stream_fmm.lineprotocol import Mapping, parse

PAGE = (Path(__file__).parents[2] / "docs/pipelines.md").read_text(encoding="utf-8")


def test_the_recipes_run(start_server):
    url = start_server().url
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", PAGE.replace("http://127.0.0.1:8000", url), re.S
    ):
        if language == "sh":
            subprocess.run(["bash", "-ec", code.replace("curl ", "curl -sf --noproxy '*' ")], check=True)
        else:
            exec(code, {})
    with Client(url) as client:
        assert sorted(client.samples("pumps", "pump 7")["value"]) == ["8.1", "8.2", "RUN", "RUN"]


def test_the_table_of_names():
    rows = re.findall(r"^\| `(\w+,.+)` \| (?:`(\w+)=(.+)` )?\| `(.+)` \| `(.+)` \|$", PAGE, re.M)
    assert len(rows) == 5
    for line, setting, value, stream, sensor in rows:
        mapping = Mapping(**({setting: value} if setting else {}))
        assert list(parse(line.encode(), mapping=mapping).streams[stream]) == [sensor]
