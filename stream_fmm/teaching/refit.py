"""Deriving a fit again: from the labels in force to examples, and from those to the fit.

Undo, merge, import and backfill all end here, which is why the model is a function of the labels in force.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from stream_fmm.fit import Fit
from stream_fmm.health.regimes import with_rare_regimes
from stream_fmm.history import History, within
from stream_fmm.inputs import Batch, Label
from stream_fmm.teaching.classes import Key
from stream_fmm.teaching.examples import Episode, Examples, stack
from stream_fmm.teaching.labels import Span, episodes_of
from stream_fmm.teaching.sampling import checkpoint, evenly, quotas
from stream_fmm.teaching.window_ids import window_ids

_SEARCHED_VALUES = 2**21

type Progress = Callable[[float], None]
"""Told the share of the work that is done. It may raise, to stop the work."""


class Labelled(NamedTuple):
    """One stream as a job sees it. `counts` has the windows in each span; more will come from `next_end` on.

    `device` is the name under which it has a baseline, and `revision` changes when stored windows do.
    """

    id: int
    name: str
    device: str
    revision: int
    window: float
    next_end: float
    counts: Mapping[Span, int]

    def episodes(self) -> Iterator[tuple[tuple[Span, ...], int]]:
        """Those that hold a window, each with its count of them."""
        for spans in episodes_of(sorted(self.counts), self.window):
            if count := sum(map(self.counts.__getitem__, spans)):
                yield spans, count


class Refitted(NamedTuple):
    """The episodes, each under a digest of what decided its rows; their fit; and a digest of all it came from."""

    taught: dict[str, Episode]
    fit: Fit
    fitted_on: str


@dataclass
class Refit:
    """It reads the history and changes nothing, so it may run on any thread while the old fit answers."""

    features: Sequence[Hashable]
    healthy: frozenset[Key]
    names: Mapping[Key, Label]
    others: Sequence[Episode]
    taught: dict[str, Episode]
    previous: Fit
    fitted_on: str
    described: bool
    history: History | None = None
    streams: Sequence[Labelled] = ()

    def run(self, progress: Progress = lambda share: None) -> Refitted:
        wanted = [
            (stream, spans, count, checkpoint(count) if spans[-1].high >= stream.next_end else count)
            for stream in self.streams
            for spans, count in stream.episodes()
        ]
        others = [*self.others, *([] if self.history else self.taught.values())]
        sizes = [(spans[0].key, used) for _, spans, _, used in wanted] + [
            (e.key, len(e.ends)) for e in others
        ]
        quota = quotas(sizes, self.healthy, len(self.features))
        taught, known = {}, defaultdict(list)
        for digest, episode in self.taught.items():
            known[digest.partition(" ")[0]].append(episode)
        for done, (stream, spans, count, used) in enumerate(wanted):
            key, source = spans[0].key, f"{stream.id}.{stream.revision}"
            digest = f"{source} {_digest(spans, used, min(quota[key], used), stream.device)}"
            if digest in self.taught:
                episode = self.taught[digest]
            else:
                progress(0.9 * done / len(wanted))
                episode = self._read(stream, spans, used, quota[key], known[source])
            taught[digest] = episode if episode.count == count else replace(episode, count=count)
        others = [episode.rows(evenly(episode.ranks, quota[episode.key])) for episode in others]
        episodes = [*taught.values(), *others]
        spellings = {episode.key: self.names[episode.key] for episode in episodes}
        contents = [(e.stream, e.key, _digest_of(e)) for e in others]
        fitted_on = _digest(
            list(taught), contents, spellings, sorted(self.healthy), self.features, self.described
        )
        fit = self.previous
        if fitted_on != self.fitted_on:
            progress(0.9)
            examples = Examples.of(episodes, self.names, self.features)
            fit = Fit.derive(examples, self.healthy, self.previous, self.described)
        return Refitted(taught if self.history else self.taught, fit, fitted_on)

    def _read(
        self, stream: Labelled, spans: Sequence[Span], used: int, quota: int, known: Sequence[Episode]
    ) -> Episode:
        """Only rows that no `known` episode of the stream has are read from the history."""
        assert self.history is not None
        ends = self.history.ends(stream.id, spans[0].low, min(spans[-1].high, stream.next_end))
        ends = ends[within(ends, spans)][:used]
        # A rare healthy regime, such as a start-up, would fall between the rows of an even sample.
        searched = spans[0].key in self.healthy and not spans[0].forecast and len(ends) > quota
        ranks = evenly(np.arange(len(ends)), max(quota, searched * _SEARCHED_VALUES // len(self.features)))
        ends = ends[ranks]
        values, found = np.empty((len(ends), len(self.features))), np.zeros(len(ends), bool)

        def fill(own_ends: np.ndarray, batch: Batch) -> None:
            _, here, there = np.intersect1d(ends, own_ends, assume_unique=True, return_indices=True)
            values[here] = stack([Batch(batch.names, batch.values[there])], self.features).values
            found[here] = True

        for episode in known:
            if len(episode.ends) and episode.ends[0] <= spans[-1].high and episode.ends[-1] >= spans[0].low:
                fill(episode.ends, episode.batch)
        for part in self.history.features(stream.id, ends[~found]) if not found.all() else ():
            fill(*part)
        ids, batch = window_ids(stream.name, ends), Batch(tuple(self.features), values)
        episode = Episode(stream.device, spans[0].key, spans[0].forecast, used, ranks, ends, ids, batch)
        return with_rare_regimes(episode.rows(found), quota) if searched else episode.rows(found)


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _digest_of(episode: Episode) -> str:
    return blake2b(episode.batch.values.tobytes(), digest_size=12).hexdigest()
