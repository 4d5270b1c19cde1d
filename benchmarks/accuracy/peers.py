"""Other libraries' learners and detectors, on the product's windows, with magnitudes as logarithms."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river import anomaly, base
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest

from benchmarks.accuracy.tasks import Episode, Task, is_basic
from stream_fmm import TimeScaleAligner
from stream_fmm.arrays import Floats

type Detector = Callable[[Floats], Callable[[Floats], Floats]]
"""Fits standardised healthy windows, and returns what scores others."""

_FITTED_ROWS = 2500


class _Windowed:
    def __init__(self, task: Task) -> None:
        self._aligners = defaultdict[str, TimeScaleAligner](task.aligner)
        self._inside = np.empty((0, 0))

    def _windows(self, stream: str, episode: Episode) -> tuple[list[dict[str, Any]], Floats]:
        """Blank answers for the windows inside an episode, and their features."""
        aligner = self._aligners[stream]
        windows = aligner.ingest(episode.samples, complete_until=episode.end).windows
        inside, self._features = episode.holds(windows.starts, windows.ends), aligner.setup.features
        logged, values = [own.scale == "magnitude" for own in self._features], windows.batch.values[inside]
        self._inside = np.where(logged, np.log(np.abs(values) + 1e-6), values)
        times = zip(windows.starts[inside], windows.ends[inside], strict=True)
        blank = {"label": None, "novel": False, "confidence": 0.0}
        return [{"start": start, "end": end, **blank} for start, end in times], self._inside


class Classifier(_Windowed):
    """One of river's, on six statistics of each sensor."""

    def __init__(self, task: Task, learner: base.Classifier) -> None:
        super().__init__(task)
        self._learner = learner

    def _rows(self) -> Iterator[dict[int, float]]:
        columns = [column for column, own in enumerate(self._features) if is_basic(own.statistic)]
        for row in self._inside[:, columns].tolist():
            yield {column: x for column, x in enumerate(row) if not math.isnan(x)}

    def answer(self, stream: str, episode: Episode) -> list[dict[str, Any]]:
        answers, _ = self._windows(stream, episode)
        return [
            a | {"label": self._learner.predict_one(x)} for a, x in zip(answers, self._rows(), strict=True)
        ]

    def teach(self, stream: str, episode: Episode) -> None:
        for row in self._rows():
            self._learner.learn_one(row, episode.label)


class Watcher(_Windowed):
    """A detector for each stream, on all the features. It gives a score and no limit."""

    def __init__(self, task: Task, detector: Detector) -> None:
        super().__init__(task)
        self._detector = detector
        self._scorers: dict[str, Callable[[Floats], Floats]] = {}

    def answer(self, stream: str, episode: Episode) -> list[dict[str, Any]]:
        answers, values = self._windows(stream, episode)
        if stream not in self._scorers or not answers:
            return answers
        return [a | {"anomaly": x} for a, x in zip(answers, self._scorers[stream](values), strict=True)]

    def teach(self, stream: str, episode: Episode) -> None:
        if len(rows := np.ma.masked_invalid(self._inside[:: len(self._inside) // _FITTED_ROWS + 1])) > 1:
            centre, spread = rows.mean(axis=0).filled(np.nan), rows.std(axis=0).filled(0)
            spread = np.maximum(spread, 1e-6 * (1 + np.abs(centre)))

            def standard(values: Floats) -> Floats:
                return np.nan_to_num((values - centre) / spread).clip(-50, 50)

            score = self._detector(standard(rows.data))
            self._scorers[stream] = lambda values: score(standard(values))


def pca(healthy: Floats) -> Callable[[Floats], Floats]:
    """T² plus Q, each over its healthy mean, with the components that hold 90% of the variance."""
    fitted = PCA(0.9, svd_solver="full").fit(healthy + 1e-9 * np.eye(*healthy.shape))

    def statistics(rows: Floats) -> Floats:
        along = fitted.transform(rows)
        residuals = np.square(rows - fitted.inverse_transform(along)).sum(axis=1)
        return np.column_stack([(np.square(along) / fitted.explained_variance_).sum(axis=1), residuals])

    usual = np.maximum(statistics(healthy).mean(axis=0), 1)
    return lambda rows: (statistics(rows) / usual).sum(axis=1)


def isolation_forest(healthy: Floats) -> Callable[[Floats], Floats]:
    forest = IsolationForest(random_state=1).fit(healthy)
    return lambda rows: -forest.score_samples(rows)


def half_space_trees(healthy: Floats) -> Callable[[Floats], Floats]:
    limits = dict.fromkeys(range(healthy.shape[1]), (-5.0, 5.0))
    trees = anomaly.HalfSpaceTrees(window_size=len(healthy), limits=limits, seed=1)
    for row in healthy.tolist():
        trees.learn_one(dict(enumerate(row)))
    return lambda rows: np.array([trees.score_one(dict(enumerate(row))) for row in rows.tolist()])
