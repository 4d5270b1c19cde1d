"""The sensor tasks: recordings whose labels come as a maintenance log's do, each after its episode is over."""

import hashlib
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_fmm import FPRFMMClassifier, TimeScaleAligner
from stream_fmm.align import Windows
from stream_fmm.arrays import Floats
from stream_fmm.inputs import Batch
from stream_fmm.results import Prediction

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


class Lesson(NamedTuple):
    """The windows that lie wholly inside an episode."""

    label: str
    batch: Batch
    windows: Windows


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


@cache
def _lessons_by_stream(task: Task, stretch: float) -> list[list[Lesson]]:
    streams = []
    for episodes in task.streams:
        aligner = task.aligner(stretch)
        streams.append([])
        for episode in episodes:
            windows = aligner.ingest(episode.samples, complete_until=episode.end).windows
            inside = np.flatnonzero(episode.holds(windows.starts, windows.ends))
            if len(inside):
                windows = windows[inside[0] : inside[-1] + 1]
                streams[-1].append(Lesson(episode.label, windows.batch, windows))
    return streams


def lessons(task: Task, shuffle: int = 0, stretch: float = 1) -> list[Lesson]:
    """In the task's order, or with its streams shuffled by a seed. A lone stream is started elsewhere instead.

    `stretch` multiplies the window and the hop.
    """
    streams = _lessons_by_stream(task, stretch)
    random = np.random.default_rng(shuffle)
    if shuffle and len(streams) == 1:
        cut = random.integers(len(streams[0]))
        return streams[0][cut:] + streams[0][:cut]
    order = random.permutation(len(streams)) if shuffle else range(len(streams))
    return [lesson for index in order for lesson in streams[index]]


def play(course: Iterable[Lesson], model: FPRFMMClassifier | None = None) -> Iterator[tuple[str, Prediction]]:
    """Answer each episode and then learn it. Gives the truth and the answer where the class was taught before."""
    model = model or FPRFMMClassifier()
    for label, batch, _ in course:
        if label in model.classes:
            yield from ((label, answer) for answer in model.answer_rows(batch))
        model.learn_many(batch, [label] * len(batch))


def mean_recall(pairs: Iterable[tuple[object, object]]) -> float:
    """Of pairs of true and predicted label. No answer counts as wrong."""
    hits: dict[object, list[bool]] = {}
    for truth, answer in pairs:
        hits.setdefault(truth, []).append(truth == answer)
    return float(np.mean([np.mean(class_hits) for class_hits in hits.values()]))


def score(course: Iterable[Lesson], model: FPRFMMClassifier | None = None) -> float:
    return mean_recall((truth, answer["label"]) for truth, answer in play(course, model))


def with_mean(name: str, figures: Iterable[float]) -> list[object]:
    figures = list(figures)
    return [name, *figures, float(np.mean(figures))]


def keeping(course: Iterable[Lesson], wanted: Callable[[str], bool]) -> list[Lesson]:
    """The same lessons with only the features whose statistic is wanted."""
    kept = []
    for lesson in course:
        columns = [i for i, name in enumerate(lesson.batch.names) if wanted(str(name).split()[-1])]
        batch = Batch(tuple(lesson.batch.names[i] for i in columns), lesson.batch.values[:, columns])
        kept.append(lesson._replace(batch=batch))
    return kept


def is_basic(statistic: str) -> bool:
    return statistic in ("low", "high", "mean", "deviation", "trend", "roughness")
