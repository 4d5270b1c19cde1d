"""Scoring stored answers against the labels in force."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self

from stream_fmm.history import History, within
from stream_fmm.inputs import Label
from stream_fmm.replies import WindowPrediction
from stream_fmm.results import ImbalanceReport
from stream_fmm.rfm import report
from stream_fmm.scores import Outcome, ScoreReport, Scores
from stream_fmm.teaching.classes import Key, class_key
from stream_fmm.teaching.labels import Span
from stream_fmm.teaching.refit import Labelled


class Rename(NamedTuple):
    """In the answers up to each stream's `last_ends`, `old` means `new`."""

    old: Key
    new: Key
    last_ends: Mapping[int, float]


@dataclass(slots=True)
class _Tally:
    """One episode so far. `run` counts the latest windows in a row that disagree with `alarmed`."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    windows: int = 0
    last_end: float = -math.inf
    start: float | None = None
    alarmed: bool = False
    run: int = 0
    alarms: int = 0
    delay: float | None = None

    def add(self, window: WindowPrediction, outcome: Outcome, needed: int) -> None:
        self.outcomes[outcome] += 1
        self.last_end = window["end"]
        if outcome.flagged is None:
            return
        self.start = window["start"] if self.start is None else self.start
        self.run = self.run + 1 if outcome.flagged != self.alarmed else 0
        if self.run >= needed:
            self.alarmed, self.run = outcome.flagged, 0
            self.alarms += self.alarmed
            self.delay = window["end"] - self.start if self.delay is None else self.delay


@dataclass
class Scorekeeper:
    """The scores of rows, and what is needed to read old answers: `renames`, and where an import came.

    Answers up to each stream's `replaced` end were another model's, and do not count.
    """

    rows: Scores = field(default_factory=Scores)
    renames: tuple[Rename, ...] = ()
    replaced: Mapping[int, float] = field(default_factory=dict)
    tallies: dict[Any, _Tally] = field(default_factory=dict)

    def renamed(self, old: Key, new: Key, last_ends: Mapping[int, float]) -> Scorekeeper:
        self.rows.rename_class(old, new)
        return Scorekeeper(self.rows, (*self.renames, Rename(old, new, last_ends)), self.replaced)

    def key_now(self, label: Label, stream: int, end: float) -> Key:
        """Today's class for an answer that was given to this window."""
        key = class_key(label)
        for old, new, last_ends in self.renames:
            if key == old and end <= last_ends.get(stream, -math.inf):
                key = new
        return key

    def state(self) -> dict[str, Any]:
        renames = [[old, new, list(last_ends.items())] for old, new, last_ends in self.renames]
        return {"rows": self.rows.state(), "renames": renames, "replaced": list(self.replaced.items())}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        renames = tuple(Rename(old, new, dict(last_ends)) for old, new, last_ends in state["renames"])
        return cls(Scores.from_state(state["rows"]), renames, dict(state["replaced"]))


@dataclass
class Scoring:
    """It may run on any thread. Tallies are kept, so a later one reads only the windows that are new."""

    keeper: Scorekeeper
    scores: Scores
    history: History
    streams: Sequence[Labelled]
    names: Mapping[Key, Label]
    healthy: frozenset[Key]
    hop: float
    alarm_windows: int

    def run(self) -> ScoreReport:
        return self._tallied().report(self.names, self.healthy)

    def imbalance(self, counts: Mapping[Label, int], recent: Counter[Label]) -> ImbalanceReport:
        """With the rare-class alerts that windows got at the time."""
        names: Mapping[Any, Label] = self.names
        outcomes: Counter[report.Outcome] = Counter()
        for (truth, answer, taught, _, alert), count in self._tallied().outcomes.items():
            if truth in names:
                outcomes[
                    report.Outcome(names[truth], names.get(answer) if taught else None, names.get(alert))
                ] += count
        return report.imbalance_report(counts, recent, outcomes)

    def _tallied(self) -> Scores:
        scores, tallies = self.scores, {}
        for stream in self.streams:
            for spans, count in stream.episodes():
                name, key = (stream.id, stream.revision, spans, self.healthy), spans[0].key
                tally = self.keeper.tallies.get(name) or _Tally()
                tally = tallies[name] = (
                    tally if tally.windows == count else self._go_on(tally, stream, spans, count)
                )
                scores.outcomes.update(tally.outcomes)
                if tally.start is not None:
                    judged = sum(n for outcome, n in tally.outcomes.items() if outcome.flagged is not None)
                    scores.seconds[key] += judged * self.hop
                    scores.alarms[key] += tally.alarms
                    scores.delays[key].append(tally.delay)
        self.keeper.tallies = tallies
        return scores

    def _go_on(self, tally: _Tally, stream: Labelled, spans: Sequence[Span], count: int) -> _Tally:
        tally, truth = replace(tally, outcomes=tally.outcomes.copy(), windows=count), spans[0].key
        done = max(tally.last_end, self.keeper.replaced.get(stream.id, -math.inf))
        renamed = [last_ends.get(stream.id, -math.inf) for _, _, last_ends in self.keeper.renames]

        @cache
        def known(labels: tuple[Label, ...], until: float) -> tuple[bool, bool]:
            """Whether the true class, and any healthy one, were among an answer's classes."""
            keys = {self.keeper.key_now(label, stream.id, until) for label in labels}
            return truth in keys, not keys or not keys.isdisjoint(self.healthy)

        low, high = max(spans[0].low, math.nextafter(done, math.inf)), min(spans[-1].high, stream.next_end)
        for part in self.history.windows(stream.id, low, high):
            for window, inside in zip(part.predictions, within(part.ends, spans).tolist(), strict=True):
                if inside:
                    label, end = window["label"], window["end"]
                    until = min((last for last in renamed if last >= end), default=math.inf)
                    taught, watching = known(tuple(window["probabilities"]), until)
                    answer = None if label is None else self.keeper.key_now(label, stream.id, end)
                    watching &= answer is not None or window.get("status", "learning") != "learning"
                    flagged = window["novel"] or (answer is not None and answer not in self.healthy)
                    rare = window["rare"]
                    alert = None if rare is None else self.keeper.key_now(rare["label"], stream.id, end)
                    outcome = Outcome(truth, answer, taught, flagged if watching else None, alert)
                    tally.add(window, outcome, self.alarm_windows)
        return tally
