"""The aligner, with all its features and spectra: by call, and beside polars computing four statistics.

Run as `python -m benchmarks.speed.aligner`. Each figure is the best of several runs, in elapsed time. polars
may use every core and gets a ready frame; the aligner uses one core and also checks every sample.
"""

import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from benchmarks.report import print_table
from benchmarks.speed.http_load import RATES
from stream_fmm import archive
from stream_fmm.align import TimeScaleAligner
from stream_fmm.arrays import Floats
from stream_fmm.sensors import KINDS, Kind, Sensor
from stream_fmm.sensors.columns import Samples

ORIGIN = 1_700_000_000.0
MULTI_RATE = {"vibration": 0.01, "pressure": 0.1, "temperature": 1.0}
SECONDS = 5_000

Recording = dict[str, tuple[Floats, Floats]]


def record(periods: dict[str, float], seconds: float) -> Recording:
    random = np.random.default_rng(0)
    counts = {name: round(seconds / period) for name, period in periods.items()}
    return {
        name: (ORIGIN + np.arange(count) * periods[name], random.normal(size=count))
        for name, count in counts.items()
    }


def best_seconds(work: Callable[[], object], runs: int = 5) -> float:
    timings = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        timings.append(time.perf_counter() - started)
    return min(timings)


def align(periods: dict[str, float], window: float, hop: float, recording: Recording) -> int:
    aligner = TimeScaleAligner(periods, window, hop)
    return sum(len(aligner.add(name, t, v)) for name, (t, v) in recording.items()) + len(
        aligner.advance(math.inf)
    )


def group(frames: list[pl.DataFrame], window: float, hop: float) -> None:
    value = pl.col("value")
    statistics = {"low": value.min(), "high": value.max(), "mean": value.mean(), "deviation": value.std()}
    for frame in frames:
        frame.group_by_dynamic("time", every=f"{round(hop * 1e3)}ms", period=f"{round(window * 1e3)}ms").agg(
            **statistics
        )


def against_polars() -> Iterator[list[object]]:
    recording = record(MULTI_RATE, SECONDS)
    samples = sum(len(t) for t, _ in recording.values())
    frames = [
        pl.DataFrame({"time": np.rint(t * 1e6).astype(np.int64).astype("M8[us]"), "value": v}).set_sorted(
            "time"
        )
        for t, v in recording.values()
    ]
    for window, hop in [(1, 1), (10, 10), (1, 0.1), (10, 1), (100, 1)]:
        ours = best_seconds(partial(align, MULTI_RATE, window, hop, recording)) / samples * 1e9
        peer = best_seconds(partial(group, frames, window, hop)) / samples * 1e9
        yield [f"{window}, {hop}", f"{ours:.1f}", f"{peer:.1f}", f"{peer / ours:.1f}x"]


def requests(rates: dict[str, int], seconds: int, count: int) -> list[tuple[Samples, float]]:
    """Each with the time up to which it is complete."""
    values = {name: np.random.default_rng(rate).normal(size=rate * seconds) for name, rate in rates.items()}
    return [
        (
            {name: (start + np.arange(len(own)) / rates[name], own) for name, own in values.items()},
            start + seconds,
        )
        for start in (ORIGIN + seconds * np.arange(count)).tolist()
    ]


def stream(
    rates: dict[str, int], batches: list[tuple[Samples, float]], kind: Kind = "level"
) -> TimeScaleAligner:
    aligner = TimeScaleAligner({name: Sensor(1 / rate, kind=kind) for name, rate in rates.items()}, 1)
    for batch, until in batches:
        aligner.ingest(batch, until)
    return aligner


def one_by_one(samples: list[tuple[float, float]]) -> None:
    aligner = TimeScaleAligner({"vibration": 0.01}, 1)
    for t, v in samples:
        aligner.add("vibration", t, v)


def by_call() -> Iterator[list[object]]:
    slow = {f"tag {index}": 1 for index in range(200)}
    calls: list[tuple[str, dict[str, int], int, int, Kind]] = [
        ("1,000 samples of 8 sensors, 2 windows", RATES, 2, 2000, "level"),
        ("One second of 4 sensors at 25 kHz", dict.fromkeys("abcd", 25_000), 1, 30, "level"),
        *((f"One sample of 200 sensors: {kind}", slow, 1, 200, kind) for kind in KINDS),
    ]
    for title, rates, seconds, count, kind in calls:
        elapsed = best_seconds(partial(stream, rates, requests(rates, seconds, count), kind), 3)
        yield [title, f"{elapsed / count * 1e6:.0f}"]
    scalars = list(zip(*(column.tolist() for column in record(MULTI_RATE, 500)["vibration"]), strict=True))
    yield [
        "One sample, by `add`",
        f"{best_seconds(partial(one_by_one, scalars), 3) / len(scalars) * 1e6:.1f}",
    ]


def when_idle() -> list[str]:
    batches = requests(RATES, 2, 20)
    tracemalloc.start()
    aligners = [stream(RATES, batches) for _ in range(100)]
    size = tracemalloc.get_traced_memory()[0] / len(aligners)
    tracemalloc.stop()
    stored = len(archive.dumps(aligners[0].state()))
    saving = best_seconds(aligners[0].state, 200) * 1e6
    return [f"{size / 1e3:.0f}", f"{stored / 1e3:.0f}", f"{saving:.0f}"]


def main() -> None:
    print_table("Aligner, a call at a time", ["Call", "Time (µs)"], by_call())
    header = ["Window, hop (s)", "Aligner (ns a sample)", "polars (ns a sample)", "Ratio"]
    print_table("Whole arrays of sensors at 100, 10 and 1 Hz", header, against_polars())
    print_table("An idle stream of 8 sensors", ["Memory (kB)", "Stored (kB)", "state() (µs)"], [when_idle()])


if __name__ == "__main__":
    main()
