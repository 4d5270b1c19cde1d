"""Labelled ranges of time, and the rules by which they give a stream's windows their classes."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from stream_fmm.errors import InputError
from stream_fmm.inputs import Label
from stream_fmm.teaching.classes import Key, class_key

TOLERANCE = 5e-7
"""Times closer than this many seconds are the same: an epoch time in a float is no more exact."""
_LATEST = 1e11
"""Epoch seconds stay below this until the year 5138. Epoch milliseconds passed it in 1973."""


class Range(NamedTuple):
    """A label as it was sent. A higher `id` is newer, `stream` is a stream's id, and no `end` means open."""

    id: int
    stream: int
    start: float
    end: float | None
    label: Label
    note: str | None = None
    changed: float | None = None
    deleted: bool = False

    def checked(self) -> Range:
        for name, time in (("start", self.start), ("end", self.end)):
            if time is not None and not abs(time) < _LATEST:
                raise InputError(f"{name}: {time:.0f} looks like milliseconds or finer; send seconds")
        if self.end is not None and self.end < self.start:
            raise InputError(f"end: {self.end} is before start {self.start}; swap them, or leave `end` out")
        return self


class Span(NamedTuple):
    """The windows whose ends lie between `low` and `high` have this class. An open label's is a forecast."""

    low: float
    high: float
    key: Key
    forecast: bool


_low, _high = attrgetter("low"), attrgetter("high")


def untils(ranges: Sequence[Range]) -> list[float]:
    """Where each of a stream's ranges, oldest first, really ends. Only a later open one ends an open one."""
    ends, takeover = [], math.inf
    for own in reversed(ranges):
        ends.append(max(takeover, own.start) if own.end is None else own.end)
        if own.end is None and not own.deleted:
            takeover = min(takeover, own.start)
    return ends[::-1]


def spans_of(ranges: Iterable[Range], window: float) -> list[Span]:
    """Each window goes to the newest label that holds it wholly. `ranges` are oldest first.

    With a window of 0, the spans are the stretches of time in which each label wins.
    """
    spans: list[Span] = []
    closed: list[Range] = []
    for own in ranges:
        if not own.deleted:
            overlay(spans, own, window, closed)
            closed += [own] * (own.end is not None)
    return spans


def overlay(spans: list[Span], newest: Range, window: float, earlier: Iterable[Range]) -> None:
    """Put one more label on top of spans that are in order and apart."""
    margin = TOLERANCE if window else 0.0
    low = newest.start + window - margin
    high = math.inf if newest.end is None else newest.end + margin
    first = newest.start + margin
    if newest.end is None and first < low and any(own.forecast for own in spans[touching(spans, first, low)]):
        # The earlier open label ends here, so the windows that straddle this start go back to closed labels.
        under = spans_of((own for own in earlier if own.end is not None and own.end > newest.start), window)
        straddling = under[touching(under, first, low)]
        cut = [own._replace(low=max(own.low, first), high=min(own.high, low)) for own in straddling]
        _replace(spans, first, low, cut)
    if low < high:
        _replace(spans, low, high, [Span(low, high, class_key(newest.label), newest.end is None)])


def touching(spans: Sequence[Span], low: float, high: float) -> slice:
    return slice(bisect_right(spans, low, key=_high), bisect_left(spans, high, key=_low))


def _replace(spans: list[Span], low: float, high: float, new: list[Span]) -> None:
    place = touching(spans, low, high)
    old = spans[place]
    before = [span._replace(high=low) for span in old[:1] if span.low < low]
    after = [span._replace(low=high) for span in old[-1:] if span.high > high]
    spans[place] = before + new + after


def continues(earlier: Span, later: Span, window: float) -> bool:
    """An episode is a run of touching ranges with one label. What is only forecast stands apart."""
    alike = (earlier.key, earlier.forecast) == (later.key, later.forecast)
    return alike and later.low - earlier.high <= window + TOLERANCE


def episodes_of(spans: Iterable[Span], window: float) -> Iterator[tuple[Span, ...]]:
    run: list[Span] = []
    for span in spans:
        if run and not continues(run[-1], span, window):
            yield tuple(run)
            run = []
        run.append(span)
    if run:
        yield tuple(run)
