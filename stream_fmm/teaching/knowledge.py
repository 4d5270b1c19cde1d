"""What a model knows of windows apart from its own labels: imports, and rows of window features given directly."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stream_fmm.arrays import Flags, Ints
from stream_fmm.fmm.classifier import FPRFMMClassifier
from stream_fmm.inputs import Batch, Label
from stream_fmm.rows import RowLearner
from stream_fmm.teaching.classes import Key, class_key
from stream_fmm.teaching.examples import Episode, stack
from stream_fmm.teaching.sampling import MOST_ROWS, checkpoint, evenly


def extended(run: Episode | None, key: Key, batch: Batch, ids: Ints) -> Episode:
    """Rows given directly have no stream or time, so each class's rows count as one episode that grows."""
    count = run.count if run else 0
    ranks = np.arange(count, count + len(batch))
    if run:
        ranks, ids = np.concatenate([run.ranks, ranks]), np.concatenate([run.ids, ids])
        count, batch = count + len(batch), stack([run.batch, batch], batch.names)
    longer = Episode(None, key, False, count or len(batch), ranks, ranks.astype(np.float64), ids, batch)
    return longer.rows(evenly(ranks, 2 * MOST_ROWS)) if len(ranks) > 2 * MOST_ROWS else longer


def usable(run: Episode) -> Episode:
    """The rows of a growing episode up to its last checkpoint."""
    return run.rows(run.ranks < checkpoint(int(run.ranks[-1]) + 1))


def without(episodes: Sequence[Episode], dropped: Sequence[Flags]) -> list[Episode]:
    """Each row that goes takes with it the windows that it stood for."""
    return [
        replace(episode.rows(~gone), count=round(episode.count * (1 - gone.mean())))
        if gone.any()
        else episode
        for episode, gone in zip(episodes, dropped, strict=True)
        if not gone.all()
    ]


def from_classifier(
    classifier: FPRFMMClassifier, counts: Sequence[int], features: Sequence[Hashable]
) -> tuple[list[Episode], RowLearner | None]:
    """Split the memory of format 1's one learner into windows and, if it had both, plain rows.

    `counts` has how many rows each of its classes had learned, remembered or not.
    """
    batch, labels, ids = classifier.remembered()
    measured = np.isin(np.array(batch.names, object), np.array(features, object))
    present, labelled = ~np.isnan(batch.values), np.array([label is not None for label in labels], bool)
    windows = present[:, measured].any(axis=1) & ~present[:, ~measured].any(axis=1) & labelled
    if not windows.any():
        return [], None
    rows, runs, episodes = RowLearner(), np.array(classifier.remembered_runs()), []
    others = np.flatnonzero(~windows)
    rows.learn(
        Batch(batch.names, batch.values[others]), [labels[i] for i in others], [ids[i] for i in others]
    )
    for label, count in zip(classifier.classes, counts, strict=True):
        own = np.array([other == label for other in labels], bool)
        places = np.flatnonzero(own & windows)
        edges = [*np.flatnonzero(np.diff(runs[places], prepend=-1)).tolist(), len(places)]
        weight = (count - (own & ~windows).sum()) / max(len(places), 1)
        for first, stop in pairwise(edges):
            run = places[first:stop]
            values = stack([Batch(batch.names, batch.values[run])], features)
            size, ranks = int(stop * weight + 0.5) - int(first * weight + 0.5), np.arange(len(run))
            ends, own_ids = run.astype(np.float64), np.array(ids, np.int64)[run]
            episodes.append(Episode(None, class_key(label), False, size, ranks, ends, own_ids, values))
    return episodes, rows


def spelled(labels: Sequence[Label]) -> dict[Key, Label]:
    """The first spelling of each class stands."""
    names: dict[Key, Label] = {}
    for label in labels:
        names.setdefault(class_key(label), label)
    return names
