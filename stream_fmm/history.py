"""Where a pipeline keeps samples and answered windows: in memory for a notebook, in the store for a server."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Flags, Floats
from stream_fmm.inputs import Batch
from stream_fmm.replies import WindowPrediction
from stream_fmm.sensors import Setup
from stream_fmm.teaching.labels import Span

type Sent = Mapping[str, tuple[Any, Any]]
"""Each sensor's times, or its first time alone, and its values, as a device sent them."""
type Series = dict[str, tuple[Floats, NDArray[Any]]]
"""Each sensor's times and values, which are floats, or objects if any is text."""


class Answered(NamedTuple):
    """Windows of one stream in time order. `lows` and `highs` have a column for each sensor known then."""

    ends: Floats
    batch: Batch
    lows: Floats
    highs: Floats
    predictions: list[WindowPrediction]

    def rows(self, kept: Flags | slice) -> Answered:
        every = self.predictions
        predictions = every[kept] if isinstance(kept, slice) else list(compress(every, kept.tolist()))
        batch = Batch(self.batch.names, self.batch.values[kept])
        return Answered(self.ends[kept], batch, self.lows[kept], self.highs[kept], predictions)


class History(Protocol):
    """Streams go by their ids, and windows by their ends. Bounds are inclusive, and may be infinite.

    Only `keep` and `add` are called while samples are answered. Jobs read on a thread of their own.
    """

    def keep(self, stream: int, samples: Sent, setup: Setup) -> None:
        """Keep raw samples. `setup` has the periods of those that came with a first time alone."""

    def add(self, stream: int, windows: Answered) -> None:
        """Keep windows that closed live, none of which is there yet."""

    def merge(self, stream: int, windows: Answered) -> None:
        """Keep backfilled windows, which may lie between others and replace any with the same end."""

    def samples(self, stream: int, start: float, end: float) -> Iterable[Series]:
        """The parts that may hold samples of this time, in the order that they came. See `tidy`."""

    def ends(self, stream: int, low: float, high: float) -> Floats:
        """In order. It should be far cheaper than `windows`."""

    def features(self, stream: int, ends: Floats) -> Iterable[tuple[Floats, Batch]]:
        """The ends and features of just these windows, in order, in parts."""

    def windows(self, stream: int, low: float, high: float) -> Iterable[Answered]:
        """In order, in parts."""


def as_series(samples: Sent, setup: Setup) -> Series:
    """Copy samples, with a time for each."""
    series: Series = {}
    for name, (times, values) in samples.items():
        values, times = np.atleast_1d(np.array(values)), np.array(times, np.float64)
        if values.dtype.kind in "biuf" or not any(isinstance(value, str) for value in values):
            values = values.astype(np.float64)
        if not times.ndim:
            period = setup.sensors[name].period if name in setup.sensors else None
            times = times + np.arange(len(values)) * (period or 0.0)
        series[name] = (times, values.astype(object) if values.dtype.kind == "U" else values)
    return series


def tidy(parts: Iterable[Series], start: float, end: float) -> Series:
    """The usable samples from `start` up to `end`, in time order. Of two with one time, the first stands."""
    pieces = defaultdict(list)
    for part in parts:
        for name, (times, values) in part.items():
            usable = np.not_equal(values, None) if values.dtype == object else np.abs(values) < 1e30  # type: ignore[call-overload]
            if (usable := usable & (times >= start) & (times < end)).any():
                pieces[name].append((times[usable], values[usable]))
    series: Series = {}
    for name, own in pieces.items():
        times, values = map(np.concatenate, zip(*own, strict=True))
        firsts = np.unique(ticks(times), return_index=True)[1]
        series[name] = (times[firsts], values[firsts])
    return series


def ticks(times: Floats) -> Floats:
    """Times are told apart to the microsecond."""
    return np.rint(times * 1e6)


def within(ends: Floats, spans: Sequence[Span]) -> Flags:
    """Which windows lie in any of these spans."""
    inside: Flags = np.searchsorted([edge for span in spans for edge in span[:2]], ends) % 2 == 1
    return inside


class MemoryHistory:
    """Keeps everything. Without `samples` it keeps only windows, and late samples complete none."""

    def __init__(self, samples: bool = True) -> None:
        self._keeps_samples = samples
        self._samples: defaultdict[int, list[Series]] = defaultdict(list)
        self._windows: defaultdict[int, list[Answered]] = defaultdict(list)

    def keep(self, stream: int, samples: Sent, setup: Setup) -> None:
        if self._keeps_samples:
            self._samples[stream].append(as_series(samples, setup))

    def add(self, stream: int, windows: Answered) -> None:
        parts = self._windows[stream]
        if parts and windows.ends[0] <= parts[-1].ends[-1]:
            return self.merge(stream, windows)
        parts.append(windows)

    def merge(self, stream: int, windows: Answered) -> None:
        parts, place = self._windows[stream], self._place(stream, windows.ends[0], windows.ends[-1])
        pieces = [windows, *(part.rows(~np.isin(part.ends, windows.ends)) for part in parts[place])]
        singles = [piece.rows(slice(row, row + 1)) for piece in pieces for row in range(len(piece.ends))]
        parts[place] = sorted(singles, key=lambda single: single.ends[0]) if len(pieces) > 1 else pieces

    def samples(self, stream: int, start: float, end: float) -> Iterable[Series]:
        return self._samples[stream]

    def ends(self, stream: int, low: float, high: float) -> Floats:
        parts = self._windows[stream][self._place(stream, low, high)]
        ends = np.concatenate([np.empty(0), *(part.ends for part in parts)])
        return ends[(ends >= low) & (ends <= high)]

    def features(self, stream: int, ends: Floats) -> Iterator[tuple[Floats, Batch]]:
        for part in self._windows[stream][self._place(stream, ends[0], ends[-1])] if len(ends) else ():
            if (wanted := np.isin(part.ends, ends)).any():
                yield part.ends[wanted], Batch(part.batch.names, part.batch.values[wanted])

    def windows(self, stream: int, low: float, high: float) -> Iterator[Answered]:
        for part in self._windows[stream][self._place(stream, low, high)]:
            if (inside := (part.ends >= low) & (part.ends <= high)).any():
                yield part if inside.all() else part.rows(inside)

    def _place(self, stream: int, low: float, high: float) -> slice:
        parts = self._windows[stream]
        return slice(
            bisect_left(parts, low, key=lambda part: part.ends[-1]),
            bisect_right(parts, high, key=lambda part: part.ends[0]),
        )
