"""Making windows again from kept samples, for samples that came after their windows had closed."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_fmm.align import HALF_TICK, STANDING_HOPS, TimeScaleAligner
from stream_fmm.arrays import Flags, Floats
from stream_fmm.history import Answered, History, Series, ticks, tidy
from stream_fmm.sensors import Inlet, Setup
from stream_fmm.teaching.examples import stack

CONTEXT_WINDOWS = 9
"""A window's features depend on the samples of at most so many window lengths before its own."""
_REACHES_AT_ONCE = 20


class Remade(NamedTuple):
    """Windows that late samples made or changed. `answered` marks those that had closed with an answer.

    The predictions of the others have only `start`, `end` and `missing`.
    """

    windows: Answered
    answered: Flags


class Backfill:
    """The history must not hold the late samples yet. `judged` counts them by sensor and reason."""

    def __init__(self, history: History, stream: int, setup: Setup, closed_until: float) -> None:
        assert setup.window and setup.hop
        self.judged: Counter[tuple[str, str]] = Counter()
        self._history, self._stream, self._setup = history, stream, replace(setup, auto=False)
        self._closed_until, self._window = closed_until, setup.window
        self._all_held = math.isinf(setup.shortest_period)
        self._reach = (CONTEXT_WINDOWS + 1) * setup.window + setup.hop

    def run(self, late: Mapping[str, tuple[Floats, Floats]]) -> Iterator[Remade]:
        """Samples far apart are dealt with apart, so the time between them is read only where a value stands."""
        paced, held, touched = tidy([dict(late)], -math.inf, math.inf), {}, [np.empty(0)]
        for name in [name for name in paced if self._setup.sensors[name].held]:
            if changes := self._changes(name, paced.pop(name)):
                held[name] = *changes[0], changes[1].max()
                touched.append(changes[1])
        times = np.unique(np.concatenate([*touched, *(times for times, _ in paced.values())]))
        apart = np.diff(times) > 2 * self._reach
        if held:
            apart |= np.diff(times // (_REACHES_AT_ONCE * self._reach)) > 0
        clusters = np.split(times, np.flatnonzero(apart) + 1) if len(times) else []
        for cluster, following in pairwise([*clusters, np.array([math.inf])]):
            first, start, end = cluster[0], cluster[0] - self._reach, cluster[-1] + self._reach
            kept = self._kept(start, end)
            new = self._unknown(tidy([paced], start, end), kept, first, following[0])
            for name, (own, values, until) in held.items():
                standing = slice(max(own.searchsorted(start, "right") - 1, 0), own.searchsorted(end))
                if len(own[standing]) and start <= until:
                    new[name] = np.maximum(own[standing], start), values[standing]
            if new:
                yield self._remake(kept, new, start, end, (first, min(end, following[0], self._closed_until)))

    def _kept(self, start: float, end: float, only: str | None = None) -> Series:
        parts = self._history.samples(self._stream, start, end)
        sent = tidy(({only: part[only]} for part in parts if only in part) if only else parts, start, end)
        return tidy([Inlet().admit(self._setup, sent).samples], start, end)  # type: ignore[list-item]

    def _unknown(self, late: Series, kept: Series, first: float, stop: float) -> Series:
        """The late samples that are not kept. Those from `first` up to `stop` are counted."""
        new = {}
        for name, (times, values) in late.items():
            known_times, known_values = kept.get(name, (times[:0], values[:0]))
            _, repeats, firsts = np.intersect1d(ticks(times), ticks(known_times), True, True)
            counted, differs = (times >= first) & (times < stop), values[repeats] != known_values[firsts]
            self.judged[name, "conflict"] += int(counted[repeats][differs].sum())
            self.judged[name, "duplicate"] += int(counted[repeats][~differs].sum())
            self.judged[name, "backfilled"] += int(np.delete(counted, repeats).sum())
            if len(repeats) < len(times):
                new[name] = np.delete(times, repeats), np.delete(values, repeats)
        return new

    def _changes(self, name: str, late: tuple[Floats, Floats]) -> tuple[tuple[Floats, Floats], Floats] | None:
        """A held sensor's late and kept samples together, and times all through which the new ones stand."""
        first, last, ahead = late[0][0], late[0][-1], self._reach
        while True:
            kept = self._kept(first - self._reach, last + ahead, name)
            if last + ahead > self._closed_until or (kept and kept[name][0][-1] >= last):
                break
            ahead *= 2
        if not (new := self._unknown({name: late}, kept, first, math.inf)):
            return None
        both, starts = tidy([kept, new], -math.inf, math.inf)[name], new[name][0]
        stops = np.append(both[0], math.inf)[both[0].searchsorted(starts, "right")].clip(
            max=self._closed_until
        )
        touched = [starts, self._history.ends(self._stream, starts[0], stops[-1])]
        if self._all_held:  # then its value alone makes windows
            stops = np.minimum(stops, starts + STANDING_HOPS * (self._setup.hop or 0.0))
            touched += [np.arange(*span, self._reach) for span in zip(starts, stops, strict=True)]
        return both, np.concatenate(touched)

    def _remake(
        self, kept: Series, new: Series, start: float, end: float, wanted: tuple[float, float]
    ) -> Remade:
        """The windows whose ends are after the first of `wanted`, and up to the second."""
        setup, aligner = self._setup, TimeScaleAligner(self._setup)
        held = held_before(self._history, self._stream, setup, start)
        made = aligner.ingest(tidy([kept, new, held], start, end), end).windows
        made += aligner.advance(math.inf)
        first = min(times[0] for times, _ in new.values())
        predictions = [{"start": w.start, "end": w.end, "missing": w.missing} for w in made]
        fresh = Answered(made.ends, stack([made.batch], setup.features), made.lows, made.highs, predictions)  # type: ignore[arg-type]
        fresh = fresh.rows((made.ends > max(wanted[0], first)) & (made.ends <= wanted[1] + HALF_TICK))
        answered = np.zeros(len(fresh.ends), bool)
        times = np.sort(np.concatenate([np.empty(0), *(times for times, _ in kept.values())]))
        # A window whose own samples are no longer kept must not be measured from the late ones alone.
        whole = np.searchsorted(times, fresh.ends) > np.searchsorted(times, fresh.ends - self._window)
        whole |= self._all_held
        features = np.array([feature.sensor in new for feature in setup.features])
        sensors = np.array([name in new for name in setup.sensors])
        for old in self._history.windows(self._stream, wanted[0], end):
            _, rows, olds = np.intersect1d(fresh.ends, old.ends, True, True)
            answered[rows], width = True, old.lows.shape[1]
            for mine, theirs, changed in (
                (fresh.batch.values, stack([old.batch], setup.features).values, features),
                (fresh.lows[:, :width], old.lows, sensors[:width]),
                (fresh.highs[:, :width], old.highs, sensors[:width]),
            ):
                mine[rows] = np.where(whole[rows, None] & changed, mine[rows], theirs[olds])
            for row, place in zip(rows.tolist(), olds.tolist(), strict=True):
                fresh.predictions[row] = old.predictions[place]
        return Remade(fresh, answered)


def held_before(history: History, stream: int, setup: Setup, start: float) -> Series:
    """A sensor that reports only on change stands at what the last window before `start` showed."""
    held, window = (
        [(column, name) for column, (name, own) in enumerate(setup.sensors.items()) if own.held],
        setup.window or 0,
    )
    for reach in window * 16.0 ** np.arange(1, 9) if held else ():
        ends = history.ends(stream, start - reach, start + window)
        for last in history.windows(stream, ends[-1], ends[-1]) if len(ends) else ():
            return {
                name: (np.array([start]), last.lows[0, column : column + 1])
                for column, name in held
                if column < last.lows.shape[1] and last.lows[0, column] == last.highs[0, column]
            }
    return {}
