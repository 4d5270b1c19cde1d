"""A maintenance log's protocol: each episode is answered, and only then labelled. And the figures that it gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.stats import rankdata

from benchmarks.accuracy.tasks import NORMAL, Episode, Task


class Player(Protocol):
    """One fresh model. Streams are numbered, since their names give labels away."""

    def answer(self, stream: str, episode: Episode) -> Iterable[Mapping[str, Any]]: ...

    def teach(self, stream: str, episode: Episode) -> None: ...


class Scored(NamedTuple):
    """A window that lies wholly inside an episode. `taught` says that its class was known then."""

    stream: str
    truth: str
    taught: bool
    label: object
    novel: bool
    confidence: float
    anomaly: float | None

    @property
    def flagged(self) -> bool:
        """No answer counts as a flag."""
        return self.novel or self.label != NORMAL


def play(task: Task, player: Player, watching: bool = False) -> Iterator[Scored]:
    """When `watching`, only commissioning is labelled, and streams without it are left out."""
    taught: set[str] = set()
    for number, episodes in enumerate(task.streams):
        stream = f"device {number:03}"
        for episode in episodes if episodes[0].commissioning or not watching else ():
            inside = [
                own for own in player.answer(stream, episode) if episode.holds(own["start"], own["end"])
            ]
            for own in () if episode.commissioning else inside:
                answer = own["label"], own["novel"], own["confidence"], own.get("anomaly")
                yield Scored(stream, episode.label, episode.label in taught, *answer)
            if episode.commissioning or not watching:
                player.teach(stream, episode)
                taught.update([episode.label] if inside else [])


def _class_mean(pairs: Iterable[tuple[str, bool]]) -> float:
    hits = defaultdict(list)
    for truth, hit in pairs:
        hits[truth].append(hit)
    return float(np.mean([np.mean(own) for own in hits.values()]))


def false_alarms(windows: list[Scored]) -> float:
    return float(np.mean([own.flagged for own in windows if own.truth == NORMAL and own.taught]))


def named(windows: list[Scored]) -> float:
    """The mean recall of the classes that are not healthy, each once it has been taught."""
    return _class_mean((w.truth, w.label == w.truth) for w in windows if w.truth != NORMAL and w.taught)


def named_without_doubt(windows: list[Scored]) -> float:
    """As `named`, where an `unknown` window is a miss even if its nearest class is right."""
    return named([own._replace(label=None) if own.novel else own for own in windows])


def found(windows: list[Scored]) -> float:
    return _class_mean((own.truth, own.flagged) for own in windows if own.truth != NORMAL)


def calibration_error(windows: list[Scored]) -> float:
    """The gap between confidence and hit rate in ten equal bins, weighted by their windows."""
    confidence, hit = np.array(
        [(w.confidence, w.label == w.truth) for w in windows if w.taught and not w.novel]
    ).T
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - hit)).sum() / len(hit))


def area_under_curve(windows: list[Scored]) -> float:
    """Of `anomaly`, averaged over the streams that hold both healthy and faulty windows."""
    by_stream, areas = defaultdict(list), []
    for own in windows:
        by_stream[own.stream].append((own.anomaly or 0.0, own.truth != NORMAL))
    for pairs in by_stream.values():
        anomalies, faulty = np.array(pairs).T
        if 0 < (count := faulty.sum()) < len(faulty):
            ranks = rankdata(anomalies) @ faulty - count * (count + 1) / 2
            areas.append(ranks / count / (len(faulty) - count))
    return float(np.mean(areas))


def found_in_hindsight(windows: list[Scored]) -> float:
    """With one limit on `anomaly` for the task, set afterwards so that 5% of its healthy windows pass it."""
    limit = np.quantile([own.anomaly or 0.0 for own in windows if own.truth == NORMAL], 0.95)
    return _class_mean((own.truth, (own.anomaly or 0.0) > limit) for own in windows if own.truth != NORMAL)
