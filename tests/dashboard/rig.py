"""A small device for the browser to look at, and the gestures that a user makes on its pages."""

import zlib
from urllib.parse import quote, urlencode

import numpy as np
from playwright.sync_api import expect

from tests.servers import connect

SECONDS = 120
WINDOW = 2
LEAK = (80, 100)
RIPPLE_HERTZ = 2
NOON_IN_BERLIN = 1_720_000_800


class Rig:
    """Has sent two minutes of flow from `origin`, with a drop between the seconds in LEAK.

    With its long `max_wait`, it does not go offline while a test looks at it.
    """

    def __init__(self, client, model, stream="rig", sensor="flow", unit="l/min", origin=0, max_wait=3600):
        self.client, self.model, self.stream, self.sensor, self.origin = client, model, stream, sensor, origin
        sensors = {sensor: {"period": 0.1, "unit": unit}, "temperature": {"period": 1, "unit": "°C"}}
        client.create_model(model, sensors, window=WINDOW, max_wait=max_wait)
        self.time = 0
        self.run(LEAK[0]).run(LEAK[1] - LEAK[0], flow=6).run(SECONDS - LEAK[1])

    def run(self, seconds, flow=9, temperature=50):
        """A temperature of None sends none."""
        start, self.time = self.time, self.time + seconds
        noise = np.random.default_rng([start, zlib.crc32(self.stream.encode())]).normal
        ripple = 0.3 * np.sin(2 * np.pi * RIPPLE_HERTZ * np.arange(10 * seconds) / 10)
        columns = {self.sensor: (self.origin + start, noise(flow, 0.1, 10 * seconds) + ripple)}
        if temperature is not None:
            columns["temperature"] = (self.origin + start, noise(temperature, 0.2, seconds))
        self.client.send(self.model, self.stream, columns, complete_until=self.origin + self.time)
        return self

    def teach(self, normal="normal", leak="leak"):
        self.label(0, LEAK[0], normal)
        if leak:
            self.label(*LEAK, leak)
        return self

    def label(self, start, end, label):
        end = None if end is None else self.origin + end
        return self.client.label(self.model, self.stream, self.origin + start, end, label)

    def labels(self):
        return [
            (each["start"] - self.origin, each["end"] and each["end"] - self.origin, each["label"])
            for each in self.client.labels(self.model, self.stream)
        ]

    def alarms(self):
        return list(self.client.alarms(self.model, self.stream))

    def summary(self):
        return self.client.model(self.model)

    def get(self, route, **query):
        with connect(self.client.url) as http:
            return http.get(f"/v1/models/{quote(self.model, safe='')}/{route}", params=query)

    def address(self, name="stream", **values):
        query = {"model": self.model} | ({"stream": self.stream} if name == "stream" else {}) | values
        return f"{self.client.url}/#/{name}?{urlencode(query)}"

    def open(self, page, name="stream", **values):
        page.goto(self.address(name, **values))
        if name == "stream":
            expect(page.locator(".bands .main-svg").first).to_be_visible()


def point_at(page, second):
    """Where a second of the first two minutes lies on the chart."""
    box = page.locator(".timeline .overlay").bounding_box()
    return box["x"] + box["width"] * second / SECONDS, box["y"] + 60


def drag(page, start, end):
    page.mouse.move(*point_at(page, start))
    page.mouse.down()
    page.mouse.move(*point_at(page, end), steps=4)
    page.mouse.up()


def press(scope, name):
    scope.get_by_role("button", name=name).click()


def save_label(page, label):
    page.get_by_role("combobox", name="Label", exact=True).fill(label)
    press(page, "Save label")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def expect_toast(page, text):
    expect(page.locator("#toast")).to_contain_text(text)


def undo(page):
    page.get_by_role("button", name="Undo", disabled=False).last.click()
    expect_toast(page, "Undone.")


def export(seconds=4000, leak=(3600, 3800), date="2025-03-14"):
    """A CSV file of one device, with a row each second."""
    noise = np.random.default_rng(0).normal
    rows = [
        f"{date} {t // 3600:02}:{t // 60 % 60:02}:{t % 60:02};"
        f"{noise(6 if leak[0] <= t < leak[1] else 9, 0.1):.2f};{noise(50, 0.2):.1f}"
        for t in range(seconds)
    ]
    return "\n".join(["Time;Flow [l/min];Temperature", *rows]).encode()
