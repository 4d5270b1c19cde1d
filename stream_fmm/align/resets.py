"""Following a clock that has gone back for good, without ever giving a window twice."""

from bisect import bisect
from dataclasses import dataclass, field

import numpy as np

from stream_fmm.align.grid import to_ticks, window_edges
from stream_fmm.align.layout import Layout
from stream_fmm.arrays import Flags, Ints

_MAX_SPANS = 16
_MIN_CALLS = 3
_MIN_SECONDS = 60
_MIN_WINDOWS = 3


@dataclass(slots=True)
class Resets:
    """The stretches of time that have had windows, and the evidence so far that the clock went back."""

    spans: list[list[int]] = field(default_factory=list)
    """First and last window numbers, in order. Short pauses are part of a span."""
    strays: list[int] = field(default_factory=list)
    """For samples far behind: the newest trusted tick then, their first and last ticks, and the calls."""

    def claim(self, numbers: Ints, layout: Layout) -> Ints:
        """Record these rising window numbers, and return those that have not been given before."""
        pause, newest = layout.far // to_ticks(layout.hop), numbers.item(-1)
        if self.spans and newest - pause <= self.spans[-1][1] < numbers.item(0):
            self.spans[-1][1] = newest
            return numbers
        for first, last in self.spans:
            if len(numbers) and numbers[0] <= last:
                numbers = numbers[(numbers < first) | (numbers > last)]
        if len(numbers):
            passed = np.searchsorted([span[0] for span in self.spans], numbers)
            for run in np.split(
                numbers, 1 + np.flatnonzero((np.diff(numbers) > pause) | (np.diff(passed) > 0))
            ):
                self._add(run.item(0), run.item(-1), pause)
        return numbers

    def astray(self, late: Ints, closed: int, layout: Layout) -> Flags:
        """Which late ticks lie far behind the stream, in time that has had no windows."""
        astray = late < closed - layout.far
        for start, end in self._edges(layout) if astray.any() else ():
            astray &= (late < start) | (late >= end)
        return astray

    def confirmed(self, ticks: Ints, newest: int, layout: Layout) -> bool:
        """Weigh one call's stray ticks. True once such ticks alone have run on for long enough."""
        first, last = int(ticks.min()), int(ticks.max())
        if self.strays and self.strays[0] == newest and abs(first - self.strays[2]) <= layout.far:
            self.strays[2:] = max(last, self.strays[2]), self.strays[3] + (last > self.strays[2])
        else:
            self.strays = [newest, first, last, 1]
        _, first, last, calls = self.strays
        # A clock that is back where the stream once left off has been put right, and needs less proof.
        resumed = any(0 <= first - end <= layout.far for _, end in self._edges(layout))
        seconds = max(_MIN_WINDOWS * layout.window, 0 if resumed else _MIN_SECONDS)
        return calls >= _MIN_CALLS and last - first >= to_ticks(seconds)

    def _edges(self, layout: Layout) -> list[tuple[int, int]]:
        grid = layout.grid
        return [(window_edges(grid, first - 1)[1], window_edges(grid, last)[1]) for first, last in self.spans]

    def _add(self, first: int, last: int, pause: int) -> None:
        """Extend the span before these windows, or start one. The gap after it stays open for more."""
        spans, place = self.spans, bisect(self.spans, [first])
        if place and first - spans[place - 1][1] <= pause:
            spans[place - 1][1] = last
            return
        spans.insert(place, [first, last])
        if len(spans) > _MAX_SPANS:
            _, left = min((spans[k + 1][0] - spans[k][1], k) for k in range(_MAX_SPANS) if k != place)
            spans[left][1] = spans.pop(left + 1)[1]
