"""Every feature through each of its interfaces, at its usual size and at ten times that.

The usual size is a day of one device: six sensors, each read every ten seconds, in windows of a minute.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.report import print_table
from benchmarks.speed.servers import our_server, settle
from stream_fmm import Model, Pipeline
from stream_fmm.client import Client

DAY, PERIOD, WINDOW = 86_400, 10, 60
ORIGIN = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
SENSORS = dict.fromkeys(["flow", "pressure", "current", "heat", "speed", "shake"], PERIOD)
HOURS = ["normal"] * 5 + ["leak"] + ["normal"] * 5 + ["wear"]
TELEGRAF_BATCH = 1_000


def recording(days):
    times = np.arange(0, days * DAY, PERIOD)
    shifts = np.array([HOURS.index(label) for label in HOURS])[times // 3_600 % len(HOURS)] / 4
    noise = np.random.default_rng(0).normal(size=(len(SENSORS), len(times)))
    columns = {name: (10 + shifts * (n % 3) + noise[n]).round(3) for n, name in enumerate(SENSORS)}
    hours = range(24 * days)
    ranges = [
        (ORIGIN + 3_600 * hour, ORIGIN + 3_600 * (hour + 1), HOURS[hour % len(HOURS)]) for hour in hours
    ]
    return pl.DataFrame({"time": ORIGIN + times, **columns}), ranges


def over_http(client, http, days):
    """Each step yields its name once it is done, or None if it only prepares another."""
    (frame, ranges), model, end = recording(days), f"days {days}", ORIGIN + days * DAY
    fields = pl.concat_str([pl.format(f"{name}={{}}", name) for name in SENSORS], separator=",")
    lines = frame.select(pl.format("pump,stream=lines {} {}", fields, pl.col("time").cast(int))).to_series()
    body = {name: {"t": frame["time"].to_list(), "v": frame[name].to_list()} for name in SENSORS}
    client.create_model(model, SENSORS, WINDOW)

    def get(route, **query):
        return http.get(f"/v1/models/{model}/{route}", params=query).raise_for_status()

    def done(name):
        settle(lambda: client.model(model))
        return name

    yield None
    client.send(model, "a", frame, end)
    yield "Samples, a frame through the client"
    client.label_ranges(model, ranges, "a")
    yield done("A label for each hour")
    http.post(f"/v1/models/{model}/streams/json/samples", json={"sensors": body}).raise_for_status()
    yield "Samples, JSON"
    for first in range(0, len(lines), TELEGRAF_BATCH):
        text = "\n".join(lines[first : first + TELEGRAF_BATCH])
        http.post("/api/v2/write", params={"bucket": model}, content=text).raise_for_status()
    yield "Samples, line protocol in batches of 1,000 lines"
    for part in (frame.head(6), frame.tail(60)):
        client.send(model, "gateway", part, part["time"][-1] + PERIOD)
    yield None
    assert client.send(model, "gateway", frame[6:-60])["late"] == 0
    yield "Backfill"
    wrong = client.label(model, "json", ORIGIN, end, "leak")
    yield done("One label over everything")
    client.delete_label(model, "json", wrong["id"])
    yield done("Undo it")
    client.rename_class(model, "wear", "leak")
    yield done("Merge two classes")
    for route in (
        "suggestions",
        "metrics",
        "rules",
        "labels",
        "alarms",
        "fleet",
        "streams/a/baseline",
        "budget?false_alarms=0.01",
    ):
        http.get(f"/v1/models/{model}/{route}").raise_for_status()
        yield f"GET {route.partition('?')[0]}"
    get("streams/a/timeline", start=ORIGIN, end=end, points=600)
    yield "GET timeline, all of it"
    get("streams/a/explanation", end=end - WINDOW)
    yield "GET explanation"
    for what in ("samples", "predictions"):
        for format in ("json", "csv", "parquet"):
            query = {"format": format}
            while True:
                page = get(f"streams/a/{what}", **query)
                if "X-Next" not in page.headers:
                    break
                query["after"] = page.headers["X-Next"]
            yield f"Download {what}, {format}"
    client.import_model(f"{model} copy", client.export_model(model))
    yield "Export and import the model"
    client.create_model(model, SENSORS, 2 * WINDOW, rebuild=True)
    yield done("Rebuild four devices with another window")


def in_the_library(days):
    frame, ranges = recording(days)
    pipeline = Pipeline(Model(SENSORS, WINDOW))
    yield None
    pipeline.run(frame, ranges)
    yield "Library: Pipeline.run"
    for part in (frame.head(6), frame.tail(60)):
        pipeline.ingest("gateway", part, part["time"][-1] + PERIOD)
    yield None
    pipeline.ingest("gateway", frame[6:-60])
    yield "Library: backfill"
    wrong = pipeline.label("gateway", ORIGIN, ORIGIN + days * DAY, "leak")
    pipeline.refit()
    yield None
    pipeline.delete_label(wrong.range.id)
    pipeline.refit()
    yield "Library: undo"


def as_commands(url, days):
    frame, ranges = recording(days)
    with tempfile.TemporaryDirectory() as folder:
        samples, labels = Path(folder, "samples.csv"), Path(folder, "labels.csv")
        frame.write_csv(samples)
        pl.DataFrame(ranges, ["start", "end", "label"], orient="row").write_csv(labels)
        taught = ["--labels", labels, "--window", str(WINDOW)]
        yield None
        for name, *flags in (
            ["inspect"],
            ["evaluate", *taught],
            ["replay", *taught, "--url", url, "--model", str(days)],
        ):
            subprocess.run(
                [sys.executable, "-m", "service.cli", name, samples, *flags], capture_output=True, check=True
            )
            yield f"stream-fmm {name}, start included"


def milliseconds(*scripts):
    measured = {}
    for script in scripts:
        started = time.perf_counter()
        for name in script:
            measured[name], started = 1000 * (time.perf_counter() - started), time.perf_counter()
    del measured[None]
    return measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=1)
    days = parser.parse_args().days
    list(in_the_library(1))  # loads the kernels
    with (
        our_server() as server,
        Client(server.url, timeout=600) as client,
        httpx.Client(base_url=server.url, timeout=600, trust_env=False) as http,
    ):
        usual, large = (
            milliseconds(over_http(client, http, size), in_the_library(size), as_commands(server.url, size))
            for size in (days, 10 * days)
        )
    rows = [
        (name, f"{usual[name]:,.0f}", f"{large[name]:,.0f}", f"{large[name] / usual[name]:.1f}")
        for name in usual
    ]
    print_table("Milliseconds for each feature", ["Feature", "Usual size", "Ten times that", "Growth"], rows)


if __name__ == "__main__":
    main()
