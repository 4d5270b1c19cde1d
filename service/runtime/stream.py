"""One device's state in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from service.messages.samples import Samples
from service.runtime.alarms import Shift, Sighting, Watch
from service.runtime.spans import TOLERANCE
from service.runtime.timers import Timers
from service.store.labels import Span
from stream_fmm import archive
from stream_fmm.align import Ingested, TimeScaleAligner, Windows
from stream_fmm.archive import State
from stream_fmm.replies import StreamSummary

# A stream that has not sent `complete_until` for this long has stopped doing so, and gets its timers back.
_COMPLETING_SECONDS = 24 * 3600

_PLAIN_FIELDS = (
    "name",
    "labels_from",
    "completed_at",
    "timed",
    "quiet",
    "backlog",
    "windows",
    "first_start",
    "last_end",
    "prediction",
)


class _Packed(NamedTuple):
    """An aligner as it is stored. Unpacking waits until it is needed, so many streams recover quickly."""

    data: NDArray[np.uint8]
    awaited: list[str]


@dataclass(eq=False, slots=True)
class Stream:
    """Only the methods named in `ACTIONS` change it, and recovery repeats them with the same arguments.

    `labels` holds those that reach `labels_from` or later, which are all that a new window can need.
    `quiet` means that no sensor has been heard yet, or that all have timed out.
    """

    ACTIONS: ClassVar = frozenset({"ingest", "stop_waiting", "observe", "edit_labels", "recall_labels"})

    id: int
    name: str
    _aligner: TimeScaleAligner | _Packed
    labels: dict[int, Span] = field(default_factory=dict)
    labels_from: float = -math.inf
    watch: Watch = field(default_factory=Watch)
    timers: Timers = field(default_factory=Timers)
    timed_out: set[str] = field(default_factory=set)
    completed_at: float = -math.inf
    timed: bool = True
    quiet: bool = True
    backlog: bool = False
    windows: int = 0
    first_start: float | None = None
    last_end: float | None = None
    prediction: str = "null"

    @property
    def aligner(self) -> TimeScaleAligner:
        if isinstance(self._aligner, _Packed):
            self._aligner = TimeScaleAligner.from_state(archive.loads(self._aligner.data.tobytes()))
        return self._aligner

    @property
    def awaited(self) -> list[str]:
        """The sensors that can hold a window back."""
        return self._aligner.awaited if isinstance(self._aligner, _Packed) else self._aligner.waiting_for

    def ingest(
        self, samples: Sequence[Any], complete_until: float | None, now: float, limits: Sequence[int]
    ) -> Ingested:
        ingested = self.aligner.ingest(Samples(*samples).unpack(), complete_until, now, *limits)
        self.backlog = ingested.backlog
        if complete_until is not None:
            self.completed_at = now
        self.timed = now - self.completed_at > _COMPLETING_SECONDS
        if ingested.heard:
            self.quiet = False
            self.timed_out.difference_update(ingested.heard)
        return ingested

    def stop_waiting(self, sensor: str, limit: int) -> Windows:
        windows = self.aligner.stop_waiting(sensor, limit)
        self.timed_out.add(sensor)
        self.quiet = len(self.timed_out) == len(self.aligner.periods)
        self.backlog = len(windows) >= limit
        return windows

    def observe(
        self, sightings: Sequence[Sequence[Any]], first_start: float, newest: str, needed: int
    ) -> list[Shift]:
        """Take note of windows' predictions, if any, and of sensors that timed out or came back."""
        shifts: list[Shift] = []
        for sighting in sightings:
            shifts += self.watch.see(Sighting(*sighting), needed, self.timed_out)
        if sightings:
            self.windows += len(sightings)
            self.first_start = first_start if self.first_start is None else min(first_start, self.first_start)
            self.prediction = newest
            self.last_end = self.labels_from = sightings[-1][0]
            if self.labels:
                self.recall_labels(list(self.labels.values()), self.labels_from)
        if self.timed_out or self.watch.silent:
            shifts += self.watch.review_silence(needed, self.timed_out, self.last_end)
        return shifts

    def edit_labels(self, changed: Sequence[Sequence[Any]], deleted: Sequence[int]) -> None:
        for number in deleted:
            self.labels.pop(number, None)
        for span in map(Span._make, changed):
            self.labels.pop(span.id, None)
            if span.until + TOLERANCE >= self.labels_from:
                self.labels[span.id] = span

    def recall_labels(self, spans: Sequence[Sequence[Any]], labels_from: float) -> None:
        self.labels, self.labels_from = {}, labels_from
        self.edit_labels(spans, ())

    def summary(self) -> StreamSummary:
        open_labels = [span for span in self.labels.values() if span.until == math.inf]
        return StreamSummary(
            name=self.name,
            state=self.watch.settled.get("state"),
            rare=self.watch.settled.get("rare"),
            novel=bool(self.watch.settled.get("novel")),
            silent=self.watch.silent,
            prediction=from_json(self.prediction),
            windows=self.windows,
            first_start=self.first_start,
            open_label=max(open_labels).record() if open_labels else None,
            sensors=self.aligner.health(),
        )

    def state(self) -> State:
        packed = self._aligner
        if not isinstance(packed, _Packed):
            packed = _Packed(np.frombuffer(archive.dumps(packed.state()), np.uint8), self.awaited)
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            "aligner": packed,
            "labels": list(self.labels.values()),
            "watch": self.watch.state(),
            "timed_out": sorted(self.timed_out),
        }

    @classmethod
    def from_state(cls, number: int, state: State) -> Self:
        return cls(
            id=number,
            _aligner=_Packed(*state["aligner"]),
            labels={span[0]: Span(*span) for span in state["labels"]},
            watch=Watch.from_state(state["watch"]),
            timed_out=set(state["timed_out"]),
            **{name: state[name] for name in _PLAIN_FIELDS},
        )
