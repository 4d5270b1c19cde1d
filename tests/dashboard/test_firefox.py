"""One walk through the pages in Firefox. Playwright cannot drive Debian's build, so this speaks WebDriver BiDi."""

import json
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

from tests.dashboard.rig import LEAK, SECONDS, export

ENTER = "\ue007"
LISTENING = "WebDriver BiDi listening on "


class Firefox:
    def __init__(self, socket):
        self.socket, self.calls, self.errors = socket, 0, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 1400, "height": 1000})

    def call(self, method, **parameters):
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": parameters}))
        while (reply := json.loads(self.socket.recv(120))).get("id") != self.calls:
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.tab}
        return self.call("script.evaluate", expression=expression, target=target, awaitPromise=False)[
            "result"
        ]

    def find(self, selector, text=""):
        """Wait for an element that has this text."""
        matches = (
            f"[...document.querySelectorAll({selector!r})].find((e) => e.textContent.includes({text!r}))"
        )
        deadline = time.monotonic() + 60
        while "sharedId" not in (element := self.evaluate(matches)):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")["value"]
            time.sleep(0.1)
        return {"sharedId": element["sharedId"]}

    def act(self, kind, actions):
        self.call(
            "input.performActions", context=self.tab, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def type(self, text):
        self.act("key", [{"type": move, "value": key} for key in text for move in ("keyDown", "keyUp")])

    def drag(self, element, start, end):
        """Between two distances from the element's middle."""
        origin = {"type": "element", "element": element}
        first, last = ({"type": "pointerMove", "origin": origin, "x": round(x), "y": 0} for x in (start, end))
        self.act(
            "pointer", [first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}]
        )


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("this needs Firefox on PATH (on Debian: apt-get install firefox-esr)")
    (profile := tmp_path / "profile").mkdir()
    # With no name look-ups, Firefox reaches only the loopback address that it is given.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if LISTENING in line).split()[-1]
            with connect(f"{address}/session", proxy=None) as socket:
                browser = Firefox(socket)
                yield browser
                assert browser.errors == []
        finally:
            process.terminate()


def test_every_page_works_in_firefox(firefox, rig, tmp_path):
    rig.teach(leak=None)
    firefox.open(rig.address())
    firefox.find(".bands .js-fill")
    width = firefox.evaluate("document.querySelector('.overlay').clientWidth")["value"]
    firefox.drag(firefox.find(".overlay"), *(width * (second / SECONDS - 0.5) for second in LEAK))
    firefox.type("leak" + ENTER)
    firefox.find("#toast", "10 windows learned")
    firefox.type("+")
    firefox.find("[aria-label=Spectrum]", "Hz")

    rig.run(20).run(20, flow=6).run(20)
    firefox.open(rig.address("work"))
    firefox.find("h1", "1 alarm needs you")
    firefox.type("jc")
    firefox.find("h1", "No alarm needs you")
    assert rig.labels()[1:] == [(*LEAK, "leak"), (140, 160, "leak")]

    firefox.open(rig.address("fleet"))
    firefox.find(".fleet .chip", "normal")
    firefox.open(rig.address("model"))
    firefox.find(".classes", "10 of 10 named")
    firefox.find(".history .js-line")

    (file := tmp_path / "rig.csv").write_bytes(export(60))
    firefox.open(rig.address("upload"))
    firefox.call(
        "input.setFiles", context=firefox.tab, element=firefox.find("[type=file]"), files=[str(file)]
    )
    firefox.find("main", "120 samples")
    assert firefox.evaluate("document.querySelector('#problem').hidden")["value"]
