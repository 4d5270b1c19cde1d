"""Labelled ranges, from a label file or a label column, as episodes that do not overlap."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.files import names
from stream_fmm.files.blocks import UNLABELLED
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError

MAX_LABEL_CHANGES = 1_000_000
_TOUCHING = 1e-6


class Episode(NamedTuple):
    """The time from `start` up to `end` had one label."""

    start: float
    end: float
    label: str


def flatten(ranges: list[Episode]) -> list[Episode]:
    """Where ranges overlap, the later one wins, as on the server. Touching ones with one label join."""
    edges = sorted({edge for start, end, _ in ranges for edge in (start, end)})
    waiting = sorted(range(len(ranges)), key=lambda index: ranges[index].start, reverse=True)
    active: list[int] = []
    episodes: list[Episode] = []
    for start, end in pairwise(edges):
        while waiting and ranges[waiting[-1]].start <= start:
            heapq.heappush(active, -waiting.pop())
        while active and ranges[-active[0]].end <= start:
            heapq.heappop(active)
        if active:
            label = ranges[-active[0]].label
            if episodes and episodes[-1].label == label and start - episodes[-1].end < _TOUCHING:
                start = episodes.pop().start
            episodes.append(Episode(start, end, label))
    return episodes


def one_spelling(labels: Iterable[str], notes: Notes) -> dict[str, str]:
    """Map labels that differ only in case or the like to the commonest spelling, or else the first."""
    usual: dict[str, str] = {}
    spellings = {}
    for label, _ in Counter(labels).most_common():
        spellings[label] = usual.setdefault(names.fold(label), label)
        if spellings[label] != label:
            notes.say(f"the label {label!r} is taken as {spellings[label]!r}")
    return spellings


@dataclass(slots=True)
class LabelColumn:
    """Collects the runs of a label column, keeping only the first and last row of each."""

    _edges: dict[str, list[Floats]] = field(default_factory=dict)
    _changes: int = 0

    def add(self, stream: str, channels: list[tuple[Floats, Floats]]) -> None:
        """Take the times and label numbers of a stream's channels. Some may never be labelled."""
        labelled = [channel for channel in channels if channel[1].max() > UNLABELLED] or channels
        edges = np.concatenate([_run_edges(times, numbers) for times, numbers in labelled])
        edges = edges[np.lexsort((-edges[:, 1], edges[:, 0]))]
        edges = edges[np.diff(edges[:, 0], prepend=-math.inf) > 0]
        self._edges.setdefault(stream, []).append(_run_edges(*edges.T))
        self._changes += len(self._edges[stream][-1]) // 2
        if self._changes > MAX_LABEL_CHANGES:
            raise FileError(f"the label changes more than {MAX_LABEL_CHANGES:,} times: check --label-column")

    def episodes(self, labels: list[str], period: float, notes: Notes) -> dict[str, list[Episode]]:
        """A row's label lasts until the next row, but a run ends at most two periods after its last row."""
        runs: dict[str, list[Episode]] = {}
        for stream, pieces in self._edges.items():
            times, numbers = np.concatenate(pieces).T
            firsts = np.flatnonzero(np.diff(numbers, prepend=math.inf))
            lasts = times[np.append(firsts[1:], len(times)) - 1]
            nexts = np.append(times[firsts[1:]], math.inf)
            ends = np.where(nexts - lasts <= 2 * period, nexts, np.round(lasts + period, 6))
            rows = zip(
                times[firsts].tolist(), ends.tolist(), numbers[firsts].astype(int).tolist(), strict=True
            )
            runs[stream] = [Episode(start, end, labels[n]) for start, end, n in rows if n != UNLABELLED]
        spelling = one_spelling((run.label for own in runs.values() for run in own), notes)
        return {
            s: flatten([run._replace(label=spelling[run.label]) for run in own]) for s, own in runs.items()
        }


def _run_edges(times: Floats, numbers: Floats) -> Floats:
    changes = np.flatnonzero(numbers[1:] != numbers[:-1])
    rows = np.unique(np.concatenate([[0], changes, changes + 1, [len(times) - 1]]))
    return np.column_stack([times[rows], numbers[rows]])
