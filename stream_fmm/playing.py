"""Playing a recording as a maintenance log would have it: each label comes only after its range is over."""

import heapq
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stream_fmm import frames
from stream_fmm.errors import InputError
from stream_fmm.frames import Range
from stream_fmm.history import Series, as_series
from stream_fmm.sensors import Sensor, infer_sensors

if TYPE_CHECKING:
    from stream_fmm.pipeline import Pipeline, Step

UNNAMED = "stream"


class Move(NamedTuple):
    """Samples of one stream, after which its time is complete up to `until`, and `labels` can be sent."""

    until: float
    stream: str
    samples: Series
    labels: list[Range]

    @property
    def size(self) -> int:
        return sum(len(times) for times, _ in self.samples.values())


@dataclass(frozen=True, slots=True)
class Player:
    """Cuts a recording into moves of bounded size. `lasts` has the time of each stream's last sample."""

    sensors: Mapping[str, Sensor]
    window: float
    ranges: Mapping[str, Sequence[Range]]
    lasts: Mapping[str, float]
    most_seconds: float
    most_samples: int = 500_000

    def moves(self, parts: Iterable[Mapping[str, Series]], by_time: bool = False) -> Iterator[Move]:
        """Stream by stream, or merged `by_time`. Each part's samples are in order, and follow the part before."""
        waiting = {stream: _schedule(self.ranges.get(stream, ())) for stream in self.lasts}
        for part in parts:
            streams = [
                self._cut(stream, samples, waiting[stream]) for stream, samples in part.items() if samples
            ]
            yield from heapq.merge(*streams, key=lambda move: move.until) if by_time else chain(*streams)

    def _cut(self, stream: str, samples: Series, waiting: deque[tuple[float, Range]]) -> Iterator[Move]:
        total, last = sum(len(times) for times, _ in samples.values()), _newest(samples)
        quotas = {
            name: max(1, self.most_samples * len(times) // total) for name, (times, _) in samples.items()
        }
        declared = [self.sensors[name] for name in samples if name in self.sensors]
        fastest = min((own.period for own in declared if own.period and not own.held), default=self.window)
        held, newest, start = any(own.held for own in declared), -math.inf, _oldest(samples)
        while samples:
            full = [
                float(times[quotas[name]])
                for name, (times, _) in samples.items()
                if len(times) > quotas[name]
            ]
            due = waiting[0][0] if waiting else math.inf
            end = min(
                due,
                max(math.nextafter(start, math.inf), min([*full, start + max(self.most_seconds, fastest)])),
            )
            taken, samples = _split(samples, end)
            newest = max(newest, _newest(taken))
            if samples:
                # Across a pause it is enough to close the last window that holds a sample, unless a value stands.
                start = _oldest(samples)
                until = min(start, max(newest + self.window, end if held else -math.inf))
                passed = until if held else start
            elif last >= self.lasts[stream]:
                # Later samples may follow from another file, so time is only closed as far as a label needs.
                needed = max((own.end or math.inf for _, own in waiting), default=last)
                until, passed = max(last + fastest, min(last + self.window, needed)), math.inf
            else:
                passed = until = last
            labels = []
            while waiting and waiting[0][0] <= passed:
                labels.append(waiting.popleft()[1])
            yield Move(until, stream, taken, labels)


def perform(pipeline: Pipeline, move: Move) -> Step:
    step = pipeline.ingest(move.stream, move.samples, move.until if move.until > -math.inf else None)
    for own in move.labels:
        pipeline.label(move.stream, own.start, own.end, own.label, own.note)
    return step


def play(pipeline: Pipeline, samples: Any, ranges: Any) -> Iterator[dict[str, Any]]:
    """Each window's answer, stream after stream. A range that names no stream goes with the only one."""
    model, streams, labelled = pipeline.model, frames.streams_of(samples), frames.ranges_of(ranges)
    for own in labelled:
        if own.stream not in streams and (own.stream is not None or len(streams) > 1):
            raise InputError(f"a range has the stream {own.stream!r}: name one of {list(streams)[:10]}")
    for name, sent in streams.items():
        series, stream = _in_order(as_series(sent, model.setup)), UNNAMED if name is None else name
        if model.setup.auto and (new := series.keys() - model.sensors.keys()):
            found = infer_sensors(series)
            model.setup = model.setup.with_sensors(
                {sensor: found[sensor] for sensor in found if sensor in new}
            )
        mine = {stream: [own for own in labelled if own.stream in (name, None)]}
        player = Player(model.sensors, model.window or 0.0, mine, {stream: _newest(series)}, math.inf)
        for move in player.moves([{stream: series}]):
            yield from (
                {"stream": stream, **prediction} for prediction in perform(pipeline, move).predictions
            )


def _schedule(ranges: Sequence[Range]) -> deque[tuple[float, Range]]:
    """When each label is sent. The order of the list decides overlaps, so none overtakes one that it overlaps."""
    starts = np.array([own.start for own in ranges])
    ends = np.array([math.inf if own.end is None else own.end for own in ranges])
    later, reached = [*np.sort(starts).tolist(), math.inf], -math.inf
    dues = np.array(
        [later[bisect_right(later, own.start)] if own.end is None else own.end for own in ranges], float
    )
    for index, own in enumerate(ranges):
        if own.start < reached:
            overlapping = (starts[:index] < ends[index]) & (ends[:index] > own.start)
            dues[index] = dues[:index].max(initial=dues[index], where=overlapping)
        reached = max(reached, ends[index])
    return deque(sorted(zip(dues.tolist(), ranges, strict=True), key=lambda pair: pair[0]))


def _in_order(series: Series) -> Series:
    orders = {name: np.argsort(times, kind="stable") for name, (times, _) in series.items()}
    orders = {name: order[np.isfinite(series[name][0][order])] for name, order in orders.items()}
    return {
        name: (series[name][0][order], series[name][1][order]) for name, order in orders.items() if len(order)
    }


def _oldest(samples: Series) -> float:
    return min(float(times[0]) for times, _ in samples.values())


def _newest(samples: Series) -> float:
    return max((float(times[-1]) for times, _ in samples.values()), default=-math.inf)


def _split(samples: Series, time: float) -> tuple[Series, Series]:
    before, after = {}, {}
    for sensor, (times, values) in samples.items():
        if count := int(times.searchsorted(time)):
            before[sensor] = times[:count], values[:count]
        if count < len(times):
            after[sensor] = times[count:], values[count:]
    return before, after
