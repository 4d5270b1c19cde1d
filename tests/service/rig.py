"""A small simulated rig, and a thin wrapper on one model's routes."""

from urllib.parse import quote

import numpy as np

from tests.service.waiting import eventually

SETUP = {"sensors": {"flow": {"period": 0.1, "unit": "l/min"}, "heat": {"period": 1}}, "window": 2}
LEVELS = {"normal": 9.0, "leak": 5.0, "jam": 1.0}


def readings(start, end, state="normal", sensors=("flow", "heat")):
    """Columns for the whole seconds `[start, end)`. A sample's value depends only on its time."""
    columns = {}
    for name in sensors:
        rate = 10 if name == "flow" else 1
        ticks = np.arange(start * rate, end * rate)
        noise = np.sin(ticks * (ticks % 97) * 12.9898) * 0.2
        columns[name] = {"t": (ticks / rate).tolist(), "v": (LEVELS[state] + noise).round(4).tolist()}
    return columns


def segment(name):
    return quote(name, safe="").replace(".", "%2E")


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refused(response, status):
    """The message of a refusal that has the expected status."""
    assert response.status_code == status, response.text
    return response.json()["message"]


class Rig:
    def __init__(self, http, name="rig"):
        self.http = http
        self.name = name
        self.path = f"/v1/models/{segment(name)}"

    def create(self, setup=SETUP, **more):
        ok(self.http.put(self.path, json=setup | more))
        return self

    def stream(self, name="pump"):
        return f"{self.path}/streams/{segment(name)}"

    def get(self, route="", **query):
        return ok(self.http.get(self.path + route, params=query))

    def get_stream(self, route="", stream="pump", **query):
        return ok(self.http.get(self.stream(stream) + route, params=query))

    def post(self, sensors, stream="pump", **more):
        return ok(self.http.post(f"{self.stream(stream)}/samples", json={"sensors": sensors, **more}))

    def send(self, start, end, state="normal", stream="pump"):
        """Send a stretch, mark it complete, and return the predictions."""
        return self.post(readings(start, end, state), stream, complete_until=end)["predictions"]

    def label(self, start, end, label, stream="pump", **more):
        return ok(
            self.http.post(
                f"{self.stream(stream)}/labels", json={"start": start, "end": end, "label": label, **more}
            )
        )

    def unlabel(self, label, stream="pump"):
        return ok(self.http.delete(f"{self.stream(stream)}/labels/{label['id']}"))

    def teach(self):
        """Teach `normal` and `leak` from another stream."""
        for start, state in ((0, "normal"), (60, "leak")):
            self.send(start, start + 60, state, "teacher")
            self.label(start, start + 60, state, "teacher")
        return self

    def class_counts(self):
        return {
            entry["label"]: entry["count"] for entry in self.get("/imbalance")["classes"] if entry["count"]
        }

    def everything(self):
        """All that can be read about the model, without what depends on the server's clock."""
        self.rebuilt()
        view = {route: self.get(route) for route in ("", "/rules", "/imbalance", "/metrics", "/streams")}
        view["alarms"] = [
            alarm | {"raised_at": 0, "acknowledged_at": 0}
            for alarm in self.get("/alarms", limit=100_000)["alarms"]
        ]
        for stream in view["/streams"]["streams"]:
            for route in ("/labels", "/predictions", "/samples"):
                view[f"{stream['name']}{route}"] = self.get_stream(route, stream["name"], limit=100_000)
        return view

    def rebuilt(self):
        """The summary, once no work on a new model is under way."""
        return eventually(lambda: (summary := self.get())["rebuilding"] is None and summary)
