"""Playing a recording as a maintenance log would have it: each label comes only after its range is over."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_fmm import frames
from stream_fmm.errors import InputError
from stream_fmm.history import as_series
from stream_fmm.sensors import infer_sensors

if TYPE_CHECKING:
    from stream_fmm.pipeline import Pipeline

UNNAMED = "stream"


def play(pipeline: Pipeline, samples: Any, ranges: Any) -> Iterator[dict[str, Any]]:
    """Each window's answer, stream after stream. A range that names no stream goes with the only one."""
    model, streams, labelled = pipeline.model, frames.streams_of(samples), frames.ranges_of(ranges)
    for own in labelled:
        if own.stream not in streams and (own.stream is not None or len(streams) > 1):
            raise InputError(f"a range has the stream {own.stream!r}: name one of {list(streams)[:10]}")
    for name, sent in streams.items():
        series, stream = as_series(sent, model.setup), UNNAMED if name is None else name
        if model.setup.auto and (new := series.keys() - model.sensors.keys()):
            found = infer_sensors(series)
            model.setup = model.setup.with_sensors(
                {sensor: found[sensor] for sensor in found if sensor in new}
            )
        mine = [own for own in labelled if own.stream in (name, None)]
        last = max((times.max(initial=-math.inf) for times, _ in series.values()), default=0.0)
        done, waiting = -math.inf, mine
        for until in sorted({_over(own, mine) for own in mine} | {math.inf}):
            part = {sensor: _between(*column, done, until) for sensor, column in series.items()}
            step = pipeline.ingest(stream, part, min(until, last + (model.window or 0.0)))
            yield from ({"stream": stream, **prediction} for prediction in step.predictions)
            # The order in which labels were listed decides where they overlap, so none overtakes one that it does.
            done, due, waiting = until, waiting, []
            for own in due:
                if _over(own, mine) > until or any(_overlap(own, other) for other in waiting):
                    waiting.append(own)
                else:
                    pipeline.label(stream, own.start, own.end, own.label, own.note)


def _over(own: frames.Range, ranges: list[frames.Range]) -> float:
    if own.end is not None:
        return own.end
    return min((other.start for other in ranges if other.start > own.start), default=math.inf)


def _overlap(first: frames.Range, second: frames.Range) -> bool:
    ends = (math.inf if own.end is None else own.end for own in (first, second))
    return max(first.start, second.start) < min(ends)


def _between(
    times: np.ndarray, values: np.ndarray, start: float, end: float
) -> tuple[np.ndarray, np.ndarray]:
    inside = (times >= start) & (times < end)
    return times[inside], values[inside]
