"""The examples in docs/http.md and at /docs work as they stand, and the manual names every setting."""

import json
import re
import subprocess
from pathlib import Path

from service.settings import Settings
from tests.servers import connect
from tests.service.rig import ok

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_of_the_page_and_of_the_api_work(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    url = start_server().url
    page = (DOCS / "http.md").read_text(encoding="utf-8").replace("http://127.0.0.1:8000", url)
    with connect(url) as http:
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.S):
            if language == "sh":
                subprocess.run(["bash", "-ec", code.replace("curl ", "curl -sf ")], check=True, cwd=tmp_path)
            else:
                exec(code, {})
        assert ok(http.get("/v1/models/copy"))["learned"] == 2

        model, columns, rows, row, _ = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.S))
        ok(http.put("/v1/models/page", json=model))
        assert ok(http.post("/v1/models/page/streams/a/samples", json=columns))["accepted"] == 3
        assert ok(http.post("/v1/models/page/streams/b/samples", json=rows))["accepted"] == 1
        ok(http.post("/v1/models/page/learn", json=row))

        paths, stream = ok(http.get("/openapi.json"))["paths"], "/streams/{stream}"
        samples = "post", f"{stream}/samples"
        for method, route, number in (
            ("put", "", 0),
            (*samples, 0),
            ("post", f"{stream}/labels", 0),
            (*samples, 1),
        ):
            path = "/v1/models/{model}" + route
            examples = paths[path][method]["requestBody"]["content"]["application/json"]["examples"]
            body = list(examples.values())[number]["value"]
            reply = ok(http.request(method, path.format(model="tried", stream="pump 7"), json=body))
            assert (method, route) != samples or reply["predictions"]
        assert reply["predictions"][-1]["label"] == "leak"
        assert reply["rejected"] == 0


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    assert [name for name in Settings.model_fields if not re.search(rf"[`_]{name.upper()}\b", manual)] == []
