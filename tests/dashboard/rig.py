"""A small device for the browser to look at, and the gestures that a user makes on its chart."""

from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

SECONDS = 120
WINDOW = 2
LEAK = (80, 100)


class Rig:
    """Has sent two minutes of flow from `origin`, with a drop between the seconds in LEAK."""

    def __init__(self, client, model, stream="rig", sensor="flow", unit="l/min", origin=0):
        self.client, self.model, self.stream, self.sensor, self.origin = client, model, stream, sensor, origin
        sensors = {sensor: {"period": 0.1, "unit": unit}, "temperature": {"period": 1, "unit": "°C"}}
        client.create_model(model, sensors, window=WINDOW)
        self.send(0, SECONDS)

    def send(self, start, end, with_temperature=True):
        noise = np.random.default_rng(start).normal
        times = np.arange(10 * start, 10 * end) / 10
        flow = noise(9, 0.1, len(times)) - 3 * ((LEAK[0] <= times) & (times < LEAK[1]))
        columns = {self.sensor: (self.origin + start, flow)}
        if with_temperature:
            columns["temperature"] = (self.origin + start, noise(50, 0.2, end - start))
        self.client.send(self.model, self.stream, columns, complete_until=self.origin + end)

    def label(self, start, end, label):
        end = None if end is None else self.origin + end
        return self.client.label(self.model, self.stream, self.origin + start, end, label)

    def labels(self):
        return [
            (each["start"] - self.origin, each["end"] and each["end"] - self.origin, each["label"])
            for each in self.client.labels(self.model, self.stream)
        ]

    def learned(self):
        return self.client.model(self.model)["learned"]

    def open(self, page, name="stream"):
        query = {"model": self.model} | ({"stream": self.stream} if name == "stream" else {})
        page.goto(f"{self.client.url}/#/{name}?{urlencode(query)}")
        if name == "stream":
            expect(page.locator(".bands .js-fill")).to_have_count(2)


def point_at(page, second):
    """Where a second of the first two minutes lies on the chart."""
    box = page.locator(".timeline .overlay").bounding_box()
    return box["x"] + box["width"] * second / SECONDS, box["y"] + 60


def drag(page, start, end):
    page.mouse.move(*point_at(page, start))
    page.mouse.down()
    page.mouse.move(*point_at(page, end), steps=4)
    page.mouse.up()


def save_label(page, label):
    page.get_by_role("combobox", name="Label").fill(label)
    page.get_by_role("button", name="Save label").click()


def card(page, title):
    return page.get_by_role("region", name=title)
