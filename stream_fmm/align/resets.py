"""Telling old data from a clock that has gone back for good, and never giving a window twice.

Both lie far behind the stream. But a gateway sends what it has stored as fast as it can, while a clock that was
set back goes on at the pace of the caller's own; and a clock that has lost its setting starts decades back.
"""

from dataclasses import astuple, dataclass

import numpy as np

from stream_fmm.align.grid import Found, to_ticks
from stream_fmm.align.layout import Layout
from stream_fmm.archive import State

LOST_CLOCK_TICKS = to_ticks(10 * 365 * 86_400)
"""No stored data is taken to lie further behind its stream."""

_MAX_SPANS = 16
_MIN_CALLS = 3
_MIN_SECONDS = 60
_MIN_WINDOWS = 3
_PACE_TOLERANCE = 0.2


@dataclass(slots=True)
class _Run:
    """Calls whose samples were far behind, while the stream stayed at the tick `newest`."""

    newest: int
    first: int
    last: int
    calls: int = 1
    began: int | None = None
    """The caller's clock at the first call, in ticks."""
    began_at: int = 0
    """The last tick of that call."""


class Resets:
    """The stretches of time that have had windows, and the evidence so far that the clock went back."""

    __slots__ = ("_run", "_spans")

    def __init__(self, state: State | None = None) -> None:
        self._spans: list[list[int]] = [list(span) for span in state["spans"]] if state else []
        """First and last window numbers, in order. Short pauses are part of a span."""
        self._run = _Run(*state["run"]) if state and state.get("run") else None

    def state(self) -> State:
        return {"spans": [list(span) for span in self._spans], "run": self._run and astuple(self._run)}

    def claim(self, found: Found, layout: Layout) -> Found:
        """Record these windows, and return those that have not been given before."""
        spans, pause = self._spans, layout.far // to_ticks(layout.hop)
        newest = found.edges.item(2, found.count - 1)
        if spans and newest - pause <= spans[-1][1] < found.edges.item(2, 0):
            spans[-1][1] = newest
            return found
        numbers, new = found.edges[2, : found.count], np.ones(found.count, np.bool_)
        for first, last in spans:
            new &= (numbers < first) | (numbers > last)
        for run in np.split(numbers, 1 + np.flatnonzero(np.diff(numbers) > pause)):
            self._add(run.item(0), run.item(-1), pause)
        return found.only(new)

    def has_windows(self, tick: int, layout: Layout) -> bool:
        number = layout.grid.first_ending_after(tick)
        return any(first <= number <= last for first, last in self._spans)

    def went_back(self, first: int, last: int, newest: int, now: float | None, layout: Layout) -> bool:
        """Weigh one call's ticks that are far behind. True once they have shown themselves to be a running clock."""
        run, clock = self._run, None if now is None else to_ticks(now)
        if run and run.newest == newest and abs(first - run.last) <= layout.far:
            run.calls, run.last = run.calls + (last > run.last), max(last, run.last)
        else:
            self.end_run(layout)
            run = self._run = _Run(newest, first, last, 1, clock, last)
        if run.calls < _MIN_CALLS or run.last - run.first < to_ticks(
            max(_MIN_WINDOWS * layout.window, _MIN_SECONDS)
        ):
            return False
        elapsed = 0 if clock is None or run.began is None else clock - run.began
        keeps_pace = abs(run.last - run.began_at - elapsed) <= _PACE_TOLERANCE * elapsed
        return keeps_pace or newest - run.last > LOST_CLOCK_TICKS

    def end_run(self, layout: Layout) -> None:
        """Its samples were handed back for their windows to be made, so those are not to be given again."""
        run, self._run, grid = self._run, None, layout.grid
        if run and run.newest - run.last <= LOST_CLOCK_TICKS:
            first = grid.first_ending_after(max(run.first, run.newest - LOST_CLOCK_TICKS))
            self._add(first, grid.first_ending_after(run.last + to_ticks(layout.window)) - 1, 0)

    def _add(self, first: int, last: int, pause: int) -> None:
        """Join the span before if it is within `pause`. A gap after these windows stays open for more."""
        first = min([first, *(span[1] for span in self._spans if 0 < first - span[1] <= pause)])
        spans: list[list[int]] = []
        for span in sorted([*self._spans, [first, last]]):
            if spans and span[0] <= spans[-1][1] + 1:
                spans[-1][1] = max(spans[-1][1], span[1])
            else:
                spans.append(span)
        if len(spans) > _MAX_SPANS:
            _, left = min(
                (spans[k + 1][0] - spans[k][1], k) for k in range(_MAX_SPANS) if spans[k][1] != last
            )
            spans[left][1] = spans.pop(left + 1)[1]
        self._spans = spans
