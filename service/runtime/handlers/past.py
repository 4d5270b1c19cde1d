"""Reading back a stream's samples and predictions."""

import math
from collections.abc import Iterator
from itertools import batched, islice
from typing import Any

import numpy as np
import polars as pl

from service.messages.commands import ExplainWindow, ListPredictions, ListSamples, Page
from service.messages.errors import NotFound
from service.outputs.downloads import encode, frame_of
from service.runtime.history import StoredHistory
from service.runtime.replies import json_list, to_json
from service.runtime.turn import Later, Turn, handles
from stream_fmm.history import Series, tidy
from stream_fmm.replies import WindowExplanation, WindowPrediction
from stream_fmm.teaching.labels import TOLERANCE

_PIECE = 2_000
_TODAYS_RULES = (
    "The explanation comes from today's rules, which may have changed since this prediction was made."
)
_COLUMNS = {
    **dict.fromkeys(("start", "end"), float),
    **dict.fromkeys(("status", "label"), str),
    **dict.fromkeys(("confidence", "anomaly"), float),
    "novel": bool,
    "rule": int,
    **dict.fromkeys(("rare", "sensors", "missing", "probabilities"), str),
}


@handles(ListPredictions)
async def list_predictions(turn: Turn, command: ListPredictions) -> Later:
    stream, history = turn.state.stream(command.stream), turn.state.history
    low, high = max(command.start, command.after + TOLERANCE), command.end + TOLERANCE

    def page() -> Page:
        found = (
            p for p in _on_record(history, stream.id, low, high) if p["start"] >= command.start - TOLERANCE
        )
        parts: list[Any] = []
        last = None
        for piece in batched(islice(found, command.limit), _PIECE, strict=False):
            parts.append(to_json(piece) if command.format == "json" else frame_of(piece, _COLUMNS))
            last = piece[-1]["end"]
        following = last if next(found, None) else None
        if command.format == "json":
            return Page(b'{"predictions":%b,"next":%b}' % (json_list(parts), to_json(following)), following)
        return Page(encode(pl.concat([frame_of((), _COLUMNS), *parts]), command.format), following)

    return Later(page)


def _on_record(history: StoredHistory, stream: int, low: float, high: float) -> Iterator[WindowPrediction]:
    """Before the time that a rebuild had samples for, the windows of an earlier grid stand."""
    if len(history.grids) > 1:
        first = next(history.windows(stream, -math.inf, math.inf), None)
        earlier = min(high, first.predictions[0]["start"] + TOLERANCE) if first else high
        if low <= earlier:
            yield from _on_record(history.on_grids(history.grids[:-1]), stream, low, earlier)
    for part in history.windows(stream, low, high):
        yield from part.predictions


@handles(ExplainWindow)
async def explain_window(turn: Turn, command: ExplainWindow) -> bytes:
    stream, history = turn.state.stream(command.stream), turn.state.history

    def explain() -> bytes:
        for part in history.windows(stream.id, command.end - TOLERANCE, command.end + TOLERANCE):
            given, today = part.predictions[0], turn.state.pipeline.explain(stream.name, command.end)
            rule = None if given["rule"] is None else history.rule(given["rule"])
            explanation = today.pop("explanation")
            return to_json(
                WindowExplanation(
                    prediction=given, rule=rule, today=today, explanation=explanation, note=_TODAYS_RULES
                )
            )
        raise NotFound(f"end: no stored window ends at {command.end}; it may be past retention")

    return await turn.read(explain)


@handles(ListSamples)
async def list_samples(turn: Turn, command: ListSamples) -> Later:
    stream, history, known = (
        turn.state.stream(command.stream),
        turn.state.history,
        turn.state.pipeline.model.sensors,
    )
    if unknown := [name for name in command.sensors if name not in known]:
        raise NotFound(f"sensor: the model has no sensor {unknown[0]!r}")
    names = command.sensors or list(known)

    def page() -> Page:
        parts, count, following = [], 0, None
        start = max(command.start, command.after + TOLERANCE)
        for series, _ in history.samples_in_order(stream.id, start, command.end):
            parts.append({name: series[name] for name in names if name in series})
            if (count := count + sum(len(times) for times, _ in parts[-1].values())) > command.limit:
                # A page ends between two times, so it may hold a few samples more than the limit.
                times = np.concatenate([times for part in parts for times, _ in part.values()])
                following = float(np.partition(times, command.limit - 1)[command.limit - 1])
                break
        series = tidy(parts, start, math.inf if following is None else following + TOLERANCE)
        if command.format != "json":
            return Page(encode(_long_table(series), command.format), following)
        columns = (b'%b:{"t":%b,"v":%b}' % (to_json(name), *map(_json, own)) for name, own in series.items())
        return Page(b'{"sensors":{%b},"next":%b}' % (b",".join(columns), to_json(following)), following)

    return Later(page)


def _json(column: np.ndarray[Any, Any]) -> bytes:
    step = 50 * _PIECE
    return json_list(
        [to_json(column[first : first + step].tolist()) for first in range(0, len(column), step)]
    )


def _long_table(series: Series) -> pl.DataFrame:
    """A sample to a row, in time order. If any sensor has text, the column of values is text."""
    kind = pl.String if any(values.dtype == object for _, values in series.values()) else pl.Float64
    frames = [pl.DataFrame(schema={"time": pl.Float64, "sensor": pl.String, "value": kind})]
    for name, (times, values) in series.items():
        column = pl.Series(list(map(str, values)) if values.dtype == object else values).cast(kind)
        frames.append(pl.DataFrame({"time": times, "sensor": name, "value": column}))
    return pl.concat(frames).sort("time", maintain_order=True)
