"""One device: its open windows, its provisional baseline, its alarms, and where its labels lie."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stream_fmm import archive
from stream_fmm.alarms import Watch
from stream_fmm.align import TimeScaleAligner
from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.health import Provisional
from stream_fmm.replies import WindowPrediction
from stream_fmm.sensors import Setup
from stream_fmm.teaching.classes import Key
from stream_fmm.teaching.labels import Range, Span, continues, touching
from stream_fmm.teaching.refit import Labelled

_PLAIN_FIELDS = ("id", "name", "deletions", "revision", "windows", "first_start", "last_end", "reached")


@dataclass(eq=False, slots=True)
class Stream:
    """Its `id` is never used again, so a deleted stream keeps its windows and labels apart from a new one's.

    `deletions` is 0 while it lives, and then how many streams of its name had been deleted, itself included.
    `reached` is the time up to which it can get no more live windows.
    """

    id: int
    name: str
    deletions: int = 0
    revision: int = 0
    windows: int = 0
    first_start: float | None = None
    last_end: float | None = None
    reached: float = -math.inf
    prediction: WindowPrediction | None = None
    timed_out: set[str] = field(default_factory=set)
    provisional: Provisional = field(default_factory=Provisional)
    watch: Watch = field(default_factory=Watch)
    ranges: list[Range] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    counts: dict[Span, int] = field(default_factory=dict)
    _aligner: TimeScaleAligner | NDArray[np.uint8] | None = None

    def aligner(self, setup: Setup) -> TimeScaleAligner:
        """A stored aligner is unpacked only now, so that many streams load quickly."""
        aligner = self._aligner
        if not isinstance(aligner, TimeScaleAligner):
            stored = None if aligner is None else archive.loads(aligner.tobytes())
            aligner = self._aligner = (
                TimeScaleAligner.from_state(stored) if stored else TimeScaleAligner(setup)
            )
        aligner.extend(setup)
        return aligner

    def count(self, ends: Floats, start: float) -> list[tuple[Span, int]]:
        """Take note of new windows, in order. Returns the spans that hold some, each with how many."""
        self.windows += len(ends)
        self.first_start = start if self.first_start is None else min(start, self.first_start)
        spans = self.spans[touching(self.spans, ends.item(0), ends.item(-1))]
        added = list(zip(spans, windows_in(spans, ends), strict=True)) if spans else []
        for span, count in added:
            self.counts[span] += count
        return added

    def holds_any(self, ends: Floats) -> bool:
        """Whether a label holds any of these windows, which are in order."""
        return any(windows_in(self.spans[touching(self.spans, ends.item(0), ends.item(-1))], ends))

    def completes(self, next_end_before: float, next_end: float) -> bool:
        """Whether some span could still gain a window before, and now cannot."""
        near = self.spans[touching(self.spans, next_end_before, next_end)]
        return any(span.high < next_end and self.counts[span] for span in near)

    def episode_count(self, span: Span, window: float) -> int:
        """The windows of the episode that this span is part of."""
        first = stop = touching(self.spans, span.low, span.high).start
        while first and continues(self.spans[first - 1], self.spans[first], window):
            first -= 1
        return sum(self.counts[own] for own in self.spans[first : stop + 1])

    def labelled(self, setup: Setup) -> Labelled:
        device = f"{self.name} (deleted {self.deletions})" if self.deletions else self.name
        next_end = math.inf if self.deletions else self.reached + (setup.hop or 0.0)
        return Labelled(
            self.id, self.name, device, self.revision, setup.window or 0, next_end, dict(self.counts)
        )

    def class_counts(self) -> Counter[Key]:
        counts: Counter[Key] = Counter()
        for span, count in self.counts.items():
            counts[span.key] += count
        return counts

    def retire(self, deletions: int) -> None:
        """Let go of all but the labels and what is known of their windows."""
        self.deletions, self.prediction, self._aligner = deletions, None, None
        self.provisional, self.watch = Provisional(), Watch()

    def state(self) -> State:
        """All but `ranges`, which whoever stores the pipeline keeps one by one."""
        aligner, prediction = self._aligner, self.prediction
        if isinstance(aligner, TimeScaleAligner):
            aligner = np.frombuffer(archive.dumps(aligner.state()), np.uint8)
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            "aligner": aligner,
            "prediction": prediction
            and {**prediction, "probabilities": list(prediction["probabilities"].items())},
            "timed_out": sorted(self.timed_out),
            "provisional": self.provisional.state(),
            "watch": self.watch.state(),
            "spans": [[*span, self.counts[span]] for span in self.spans],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        counts, prediction = {Span(*span): count for *span, count in state["spans"]}, state["prediction"]
        return cls(
            _aligner=state["aligner"],
            prediction=prediction and prediction | {"probabilities": dict(prediction["probabilities"])},
            timed_out=set(state["timed_out"]),
            provisional=Provisional.from_state(state["provisional"]),
            watch=Watch.from_state(state["watch"]),
            spans=list(counts),
            counts=counts,
            **{name: state[name] for name in _PLAIN_FIELDS},
        )


def windows_in(spans: Sequence[Span], ends: Floats) -> list[int]:
    """How many of these windows, which are in order, each span holds."""
    places = np.searchsorted(ends, [edge for span in spans for edge in span[:2]])
    counts: list[int] = (places[1::2] - places[::2]).tolist()
    return counts
