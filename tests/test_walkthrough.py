"""Every command of docs/walkthrough.md, in order."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.plant.receivers import Webhook

PAGE = Path(__file__).parents[1] / "docs" / "walkthrough.md"


def test_an_export_leads_to_a_notification(start_server, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    [serving] = [block for block in blocks if "stream-fmm serve" in block]
    assert re.fullmatch(r"STREAM_FMM_NOTIFY=\S+ stream-fmm serve\n", serving)
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "NO_PROXY": "*"}
    with Webhook() as webhook:
        server = start_server(notify=webhook.url)
        script = "".join(block for block in blocks if block != serving)
        script = script.replace("http://127.0.0.1:8000", server.url)
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        message = webhook.next()
    assert message["title"] == "pump-2: leak"
    assert "flow" in message["message"] and f"{server.url}/#/stream" in message["message"]
    [alarm] = json.loads(done.stdout.splitlines()[-1])["alarms"]
    assert (alarm["label"], alarm["active"]) == ("leak", True)
    assert float(re.search(r"([\d.]+)% false alarms", done.stdout)[1]) < 5
    assert float(re.search(r"([\d.]+)% named", done.stdout)[1]) > 90
