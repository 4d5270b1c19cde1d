"""The aligner, with all its features, beside polars computing only low, high, mean and deviation.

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
from stream_fmm import archive
from stream_fmm.align import TimeScaleAligner
from stream_fmm.arrays import Floats
from stream_fmm.sensors.columns import Samples

ORIGIN = 1_700_000_000.0
MULTI_RATE = {"vibration": 0.01, "pressure": 0.1, "temperature": 1.0}
EIGHT = {f"sensor {index}": 0.01 for index in range(8)}
SECONDS = 10_000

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
    for title, periods in [("100, 10 and 1 Hz", MULTI_RATE), ("one at 100 Hz", {"vibration": 0.01})]:
        recording = record(periods, SECONDS)
        samples = sum(len(t) for t, _ in recording.values())
        frames = [
            pl.DataFrame(
                {"time": np.rint(t * 1e6).astype(np.int64).astype("datetime64[us]"), "value": v}
            ).set_sorted("time")
            for t, v in recording.values()
        ]
        for window, hop in [(1, 1), (10, 10), (60, 60), (1, 0.1), (10, 1), (60, 6), (100, 1)]:
            ours = best_seconds(partial(align, periods, window, hop, recording)) / samples * 1e9
            peer = best_seconds(partial(group, frames, window, hop)) / samples * 1e9
            yield [title, f"{window}, {hop}", f"{ours:.1f}", f"{peer:.1f}", f"{peer / ours:.1f}x"]


def requests(count: int) -> Iterator[Samples]:
    """1,000 samples over 8 sensors each."""
    values = np.random.default_rng(0).normal(size=125)
    for index in range(count):
        yield dict.fromkeys(EIGHT, (ORIGIN + index * 1.25 + np.arange(125) * 0.01, values))


def stream(window: float, batches: list[Samples]) -> TimeScaleAligner:
    aligner = TimeScaleAligner(EIGHT, window, 0.625)
    for batch in batches:
        aligner.ingest(batch)
    return aligner


def one_by_one(window: float, samples: list[tuple[float, float]]) -> None:
    aligner = TimeScaleAligner({"vibration": 0.01}, window, 1)
    for t, v in samples:
        aligner.add("vibration", t, v)


def as_windows_grow() -> Iterator[list[object]]:
    recording, batches = record(MULTI_RATE, SECONDS), list(requests(2000))
    samples = sum(len(t) for t, _ in recording.values())
    scalars = list(zip(*(column[:50_000].tolist() for column in recording["vibration"]), strict=True))
    for hops in (1, 2, 10, 100):
        arrays = best_seconds(partial(align, MULTI_RATE, hops, 1, recording)) / samples * 1e9
        calls = best_seconds(partial(stream, hops * 0.625, batches), 3) / len(batches) * 1e6
        singles = best_seconds(partial(one_by_one, hops, scalars), 3) / len(scalars) * 1e6
        yield [hops, f"{arrays:.1f}", f"{calls:.0f}", f"{singles:.2f}"]


def when_idle() -> list[str]:
    batches = list(requests(20))
    tracemalloc.start()
    aligners = [stream(1.25, batches) for _ in range(100)]
    size = tracemalloc.get_traced_memory()[0] / len(aligners)
    tracemalloc.stop()
    stored = len(archive.dumps(aligners[0].state()))
    saving = best_seconds(aligners[0].state, 200) * 1e6
    return [f"{size / 1e3:.0f}", f"{stored / 1e3:.0f}", f"{saving:.0f}"]


def main() -> None:
    header = ["Sensors", "Window, hop (s)", "Aligner (ns a sample)", "polars (ns a sample)", "Ratio"]
    print_table("Aligner on arrays", header, against_polars())
    header = ["Hops a window", "Arrays (ns a sample)", "8 x 125 samples, 2 windows (µs)", "One sample (µs)"]
    print_table("As windows overlap more", header, as_windows_grow())
    print_table("An idle stream of 8 sensors", ["Memory (kB)", "Stored (kB)", "state() (µs)"], [when_idle()])


if __name__ == "__main__":
    main()
