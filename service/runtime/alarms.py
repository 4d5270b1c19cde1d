"""Turns a stream's flickering predictions into a few alarms."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stream_fmm.inputs import Label
from stream_fmm.replies import AlarmKind


class Sighting(NamedTuple):
    """What one window's prediction says that matters for alarms."""

    end: float
    label: Label | None
    rare: Label | None
    novel: bool
    missing: list[str]


class Shift(NamedTuple):
    """A condition that changed for good. For a silent sensor, `value` or `previous` is its name."""

    kind: AlarmKind
    value: Label | None
    previous: Label | None
    time: float | None

    def text(self) -> str:
        match self.kind, self.value is not None:
            case "state", _:
                return f"now {self.value}" + ("" if self.previous is None else f", was {self.previous}")
            case "rare", True:
                return f"rare class {self.value}"
            case "rare", False:
                return f"rare class {self.previous} is over"
            case "novel", active:
                return "unlike anything learned" if active else "back to a known state"
            case _, active:
                return f"{self.value} is silent" if active else f"{self.previous} is reporting again"


@dataclass(slots=True)
class Watch:
    """A condition changes once a new value has held for a number of windows in a row."""

    settled: dict[AlarmKind, Label | None] = field(default_factory=dict)
    candidates: dict[AlarmKind, tuple[Label | None, int]] = field(default_factory=dict)
    missing_runs: dict[str, int] = field(default_factory=dict)
    silent: list[str] = field(default_factory=list)

    def see(self, sighting: Sighting, needed: int, timed_out: Collection[str]) -> Iterator[Shift]:
        values: tuple[tuple[AlarmKind, Label | None], ...] = (
            ("state", sighting.label),
            ("rare", sighting.rare),
            ("novel", sighting.novel or None),
        )
        for kind, value in values:
            previous = self.settled.get(kind)
            candidate, run = self.candidates.pop(kind, (value, 0))
            if value == previous or (kind == "state" and value is None):
                continue
            run = run + 1 if candidate == value else 1
            if run < needed:
                self.candidates[kind] = (value, run)
            else:
                self.settled[kind] = value
                yield Shift(kind, value, previous, sighting.end)
        if sighting.missing or self.missing_runs:
            self.missing_runs = {name: self.missing_runs.get(name, 0) + 1 for name in sighting.missing}
            yield from self.review_silence(needed, timed_out, sighting.end)

    def review_silence(self, needed: int, timed_out: Collection[str], time: float | None) -> Iterator[Shift]:
        """A sensor is silent once it has timed out, or has been missing from enough windows."""
        silent = {*timed_out, *(name for name, run in self.missing_runs.items() if run >= needed)}
        before, self.silent = self.silent, sorted(silent)
        yield from (Shift("silent", None, name, time) for name in before if name not in silent)
        yield from (Shift("silent", name, None, time) for name in sorted(silent.difference(before)))

    def state(self) -> list[Any]:
        return [dict(self.settled), dict(self.candidates), list(self.missing_runs.items()), self.silent]

    @classmethod
    def from_state(cls, state: list[Any]) -> Watch:
        settled, candidates, missing_runs, silent = state
        return cls(settled, candidates, dict(missing_runs), silent)
