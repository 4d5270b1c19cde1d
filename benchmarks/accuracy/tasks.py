"""The sensor tasks: recordings whose labels come as a maintenance log's do, each after its episode is over."""

import hashlib
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_fmm import TimeScaleAligner
from stream_fmm.arrays import Floats

Samples = dict[str, tuple[Floats, Floats]]
_ORDERS: dict[str, Callable[[str], object]] = {
    "name": lambda name: name,
    "sha256": lambda name: hashlib.sha256(name.encode()).hexdigest(),
    "test-runs-last": lambda name: (name.endswith("_te"), name),
}
_SLACK = 1e-6
NORMAL = "normal"


class Episode(NamedTuple):
    """A run of touching ranges with one label, and the samples since the stream's previous episode."""

    start: float
    end: float
    label: str
    samples: Samples
    commissioning: bool
    """The first half of a healthy first episode. It is not scored."""

    def holds(self, starts: Floats, ends: Floats) -> np.ndarray:
        return (starts >= self.start - _SLACK) & (ends <= self.end + _SLACK)


@dataclass(frozen=True, eq=False)
class Task:
    """Its healthy class, if it has one, is named `NORMAL`."""

    name: str
    uses: list[str]
    periods: dict[str, float]
    window: float
    hop: float
    streams: list[list[Episode]]

    def aligner(self, stretch: float = 1) -> TimeScaleAligner:
        return TimeScaleAligner(self.periods, self.window * stretch, self.hop * stretch)


def load_tasks(folder: Path, *uses: str, names: Sequence[str] = ()) -> list[Task]:
    """Those marked for any of the uses, which by default are the two that send every label; or some of those."""
    specs = tomllib.loads((folder / "tasks.toml").read_text())
    wanted = set(uses or ("naming", "states"))
    marked = [name for name, spec in specs.items() if wanted & set(spec["uses"])]
    return [load_task(folder, name) for name in marked if name in names or not names]


@cache
def load_task(folder: Path, name: str) -> Task:
    spec = tomllib.loads((folder / "tasks.toml").read_text())[name]
    samples = pl.read_parquet(folder / spec["data"] / "samples.parquet").sort("time")
    labels = pl.read_parquet(folder / spec["data"] / spec["labels"]).sort("start")
    labels = labels.with_columns(pl.col("label").cast(pl.String).replace(spec.get("normal", NORMAL), NORMAL))
    gaps = samples.select("sensor", gap=pl.col("time").diff().over("stream", "sensor"))
    periods = dict(sorted(gaps.group_by("sensor").agg(pl.col("gap").median()).rows()))
    streams = [
        _episodes(samples.filter(stream=stream), labels.filter(stream=stream))
        for stream in sorted(samples["stream"].unique(), key=_ORDERS[spec["order"]])
    ]
    return Task(name, spec["uses"], periods, spec["window"], spec["hop"], streams)


def _episodes(samples: pl.DataFrame, labels: pl.DataFrame) -> list[Episode]:
    ranges: list[list] = []
    for start, end, label in labels.select("start", "end", "label").rows():
        if ranges and ranges[-1][2] == label and abs(ranges[-1][1] - start) < _SLACK:
            ranges[-1][1] = end
        else:
            ranges.append([start, end, label])
    start, end, first = ranges[0]
    if first == NORMAL:
        ranges[:1] = [start, (start + end) / 2, NORMAL], [(start + end) / 2, end, NORMAL]
    series = {
        sensor: (part["time"].to_numpy().astype(float), part["value"].to_numpy().astype(float))
        for (sensor,), part in samples.partition_by("sensor", as_dict=True).items()
    }
    episodes, sent = [], -np.inf
    for start, end, label in ranges:
        cuts = {sensor: slice(*np.searchsorted(t, [sent, end])) for sensor, (t, _) in series.items()}
        due = {sensor: (t[cuts[sensor]], v[cuts[sensor]]) for sensor, (t, v) in series.items()}
        episodes.append(Episode(start, end, label, due, commissioning=not episodes and first == NORMAL))
        sent = end
    return episodes


def with_mean(name: str, figures: Iterable[float]) -> list[object]:
    figures = list(figures)
    return [name, *figures, float(np.mean(figures))]


def is_basic(statistic: str) -> bool:
    return statistic in ("low", "high", "mean", "deviation", "trend", "roughness")
