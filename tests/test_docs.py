"""The README and the manual say what the product does."""

import doctest
import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_readmes_curl_example_recognises_the_leak(start_server):
    (script,) = (
        block for block in re.findall(r"```sh\n(.*?)```", text_of(PAGES[0]), re.S) if "curl -X" in block
    )
    script = script.replace("http://127.0.0.1:8000", start_server().url)
    script = script.replace("curl ", "curl --silent --fail --noproxy '*' --write-out '\\n' ")
    output = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=True).stdout
    *_, samples, rules = map(json.loads, output.splitlines())
    assert [(answer["label"], answer["novel"]) for answer in samples["predictions"]] == [("leak", False)]
    assert "l/min" in rules["rules"][0]["text"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>>" in text_of(page)], ids=lambda page: page.name
)
def test_python_examples_run(page):
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
