"""What a stream's labels mean: where open ones end, and which label each window gets."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from service.store.labels import Span
from stream_fmm.align.grid import HALF_TICK
from stream_fmm.inputs import Label

TOLERANCE = HALF_TICK


def as_sent(span: Span) -> Span:
    """The label before any later one ended it."""
    return span._replace(until=math.inf if span.end is None else span.end)


def end_open(spans: Sequence[Span]) -> list[Span]:
    """End each open label at the first later one, unless that one lies wholly in its past."""
    ended = list(spans)
    for index, span in enumerate(spans):
        if span.until != math.inf:
            continue
        for position in range(index + 1, len(spans)):
            later = spans[position]
            if later.end is None or later.end > span.start:
                ended[index] = span._replace(until=max(later.start, span.start))
                break
    return ended


def winners(spans: Sequence[Span], starts: Sequence[float], ends: Sequence[float]) -> list[Label | None]:
    """For windows in time order, the newest label that holds each one wholly. `spans` are oldest first."""
    labels: list[Label | None] = [None] * len(starts)
    for span in spans:
        first = bisect_left(starts, span.start - TOLERANCE)
        stop = bisect_right(ends, span.until + TOLERANCE)
        if first < stop:
            labels[first:stop] = [span.label] * (stop - first)
    return labels


def ends_affected(old: Span | None, new: Span | None, window: float) -> tuple[float, float]:
    """Bounds on the ends of the windows whose label may change when `old` becomes `new`."""
    versions = [span for span in (old, new) if span is not None]
    first = min(span.start for span in versions) + window
    if old and new and (old.start, old.label) == (new.start, new.label):
        first = max(first, min(old.until, new.until))
    return first - 2 * TOLERANCE, max(span.until for span in versions) + TOLERANCE
