"""Labelled windows that know their stream and episode: all that a model is derived from."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.features.feature import name_from_state, name_state
from stream_fmm.inputs import Batch, Label
from stream_fmm.teaching.classes import Key


@dataclass(frozen=True, slots=True, eq=False)
class Episode:
    """Some of the `count` windows of one run of one class, in time order. It never changes.

    `ranks` are their places among all of them, and `ids` tell them from any other stream's windows.
    """

    stream: str | None
    key: Key
    forecast: bool
    count: int
    ranks: Ints
    ends: Floats
    ids: Ints
    batch: Batch

    def rows(self, rows: Ints | Flags) -> Episode:
        batch = Batch(self.batch.names, self.batch.values[rows])
        return replace(self, ranks=self.ranks[rows], ends=self.ends[rows], ids=self.ids[rows], batch=batch)


@dataclass(frozen=True, slots=True)
class Examples:
    """The rows of all episodes, in an order that depends on nothing but their streams' names and their times.

    `labels`, `streams` and `episodes` number each row's class, stream and episode. A stream of -1 is not known,
    and its rows' `ends` only give their order. `counts` has every labelled window of each class, kept or not.
    """

    batch: Batch
    classes: list[Label]
    counts: list[int]
    stream_names: list[str]
    labels: Ints
    streams: Ints
    episodes: Ints
    ends: Floats
    forecast: Flags

    @classmethod
    def of(
        cls, episodes: Iterable[Episode], names: Mapping[Key, Label], features: Sequence[Hashable]
    ) -> Self:
        """`names` spells each class, and `features` are the columns."""
        ordered = sorted(
            (episode for episode in episodes if len(episode.ends)),
            key=lambda episode: (episode.stream or "", episode.ends[0], episode.key),
        )
        counts = dict.fromkeys(sorted({episode.key for episode in ordered}), 0)
        for episode in ordered:
            counts[episode.key] += episode.count
        stream_names = sorted({episode.stream for episode in ordered if episode.stream is not None})
        class_number = {key: number for number, key in enumerate(counts)}
        stream_number = {name: number for number, name in enumerate([None, *stream_names], -1)}
        sizes = np.array([len(episode.ends) for episode in ordered], np.int64)

        def each_row(values: Iterable[Any], dtype: type) -> Any:
            return np.fromiter(values, dtype).repeat(sizes)

        return cls(
            batch=stack([episode.batch for episode in ordered], features),
            classes=[names[key] for key in counts],
            counts=list(counts.values()),
            stream_names=stream_names,
            labels=each_row((class_number[episode.key] for episode in ordered), np.int64),
            streams=each_row((stream_number[episode.stream] for episode in ordered), np.int64),
            episodes=each_row(range(len(ordered)), np.int64),
            ends=np.concatenate([np.empty(0), *(episode.ends for episode in ordered)]),
            forecast=each_row((episode.forecast for episode in ordered), np.bool_),
        )

    def rows(self, rows: Flags) -> Examples:
        """The classes, streams and episodes keep their numbers."""
        columns: tuple[Any, ...] = (self.labels, self.streams, self.episodes, self.ends, self.forecast)
        batch = Batch(self.batch.names, self.batch.values[rows])
        return Examples(batch, self.classes, self.counts, self.stream_names, *(own[rows] for own in columns))


def stack(batches: Sequence[Batch], features: Sequence[Hashable]) -> Batch:
    """Put batches end to end on these columns, with NaN where one lacks a feature."""
    names = tuple(features)
    values, row = np.full((sum(map(len, batches)), len(names)), np.nan), 0
    column = {name: place for place, name in enumerate(names)}
    for batch in batches:
        own = values[row : row + len(batch)]
        if batch.names is names or batch.names == names:
            own[:] = batch.values
        else:
            known = [place for place, name in enumerate(batch.names) if name in column]
            own[:, [column[batch.names[place]] for place in known]] = batch.values[:, known]
        row += len(batch)
    return Batch(names, values)


def episodes_state(episodes: Sequence[Episode]) -> State:
    """A few long arrays, which are far quicker to store than many short ones."""
    features = dict.fromkeys(
        name for names in dict.fromkeys(e.batch.names for e in episodes) for name in names
    )
    return {
        "episodes": [[e.stream, e.key, e.forecast, e.count, len(e.ends)] for e in episodes],
        "features": [name_state(name) for name in features],
        "values": stack([episode.batch for episode in episodes], list(features)).values,
        "ranks": np.concatenate([np.empty(0, np.int64), *(episode.ranks for episode in episodes)]),
        "ends": np.concatenate([np.empty(0), *(episode.ends for episode in episodes)]),
        "ids": np.concatenate([np.empty(0, np.int64), *(episode.ids for episode in episodes)]),
    }


def episodes_from_state(state: State) -> list[Episode]:
    names = tuple(map(name_from_state, state["features"]))
    total = sum(size for *_, size in state["episodes"])
    values = expect(state["values"], np.float64, total, len(names))
    columns = [expect(state[name], dtype, total) for name, dtype in _COLUMNS]
    episodes, first = [], 0
    for stream, key, forecast, count, size in state["episodes"]:
        require(isinstance(stream, str | None) and isinstance(key, str) and 0 <= size <= count)
        rows, first = slice(first, first + size), first + size
        ranks, ends, ids = (column[rows] for column in columns)
        batch = Batch(names, values[rows])
        episodes.append(Episode(stream, key, bool(forecast), int(count), ranks, ends, ids, batch))
    return episodes


_COLUMNS = (("ranks", np.int64), ("ends", np.float64), ("ids", np.int64))
