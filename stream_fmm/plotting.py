"""One stream's samples, with its answers and labels, as a plotly figure."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from stream_fmm import frames
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.teaching.classes import NORMAL, class_key, class_keys

_MOST_SENSORS, _BUCKETS = 12, 2_000
_FAULT_COLOURS = ("#d55e00", "#cc79a7", "#0072b2", "#882255", "#56b4e9", "#332288", "#aa4499", "#661100")
_COLOURS = dict.fromkeys(class_keys(NORMAL), "#009e73") | {"learning": "#bbbbbb", "unknown": "#e69f00"}
_STEPS = {"mode": "lines", "showlegend": False, "line": {"color": "#444444", "width": 1, "shape": "hv"}}

type Band = tuple[float, float, str]


def plot(
    samples: Any,
    answers: Any = (),
    ranges: Any = (),
    *,
    stream: str | None = None,
    sensors: Sequence[str] | None = None,
) -> go.Figure:
    """A row for each sensor, then the anomaly score, the answers and the labels, on one axis of time.

    `answers` are those of `Pipeline.run` or the client. Without `sensors`, the first twelve are drawn.
    """
    streams = frames.streams_of(samples)
    if stream not in streams and len(streams) > 1:
        raise InputError(f"pass stream=, with one of {list(streams)[:10]}")
    series = streams.get(stream) or next(iter(streams.values()), {})
    stream = stream or next(iter(streams), None)
    if not series or not set(sensors or ()) <= series.keys():
        raise InputError(f"sensors must be among those with samples: {list(series)[:30]}")
    lines = {name: series[name] for name in sensors or list(series)[:_MOST_SENSORS]}
    first, last = (
        min(np.min(own[0]) for own in series.values()),
        max(np.max(own[0]) for own in series.values()),
    )
    windows = [own for own in _records(answers) if stream is None or own.get("stream", stream) == stream]
    starts, ends = (frames.seconds([own[edge] for own in windows]) for edge in ("start", "end"))
    scores = np.array([own.get("anomaly") for own in windows], float)
    rows = [(name, *own) for name, own in lines.items()] + [("anomaly", ends, scores)] * bool(
        np.isfinite(scores).any()
    )
    labels = [own for own in frames.ranges_of(ranges) if stream is None or own.stream in (stream, None)]
    strips = {
        "answers": _runs(zip(starts, ends, map(_said, windows), strict=True)),
        "labels": [(own.start, last if own.end is None else own.end, str(own.label)) for own in labels],
    }
    strips = {name: bands for name, bands in strips.items() if bands}
    heights = [1.0] * len(rows) + [0.25] * len(strips)
    titles, spacing = [escape(name) for name, *_ in rows] + list(strips), 0.25 / sum(heights)
    layout = {
        "row_heights": heights,
        "subplot_titles": titles,
        "vertical_spacing": min(spacing, 0.5 / len(titles)),
    }
    figure = make_subplots(len(heights), shared_xaxes=True, **layout)
    figure.update_annotations(x=0, xanchor="left", font_size=13)

    def axis(times: Any) -> Any:
        return np.round(np.asarray(times) * 1e6).astype("M8[us]") if first > 1e8 else times

    for row, (name, times, values) in enumerate(rows, 1):
        kept, text = _extremes(values), values.dtype == object
        shown = [escape(str(value)) for value in values[kept]] if text else values[kept]
        figure.add_trace(go.Scatter(x=axis(times[kept]), y=shown, name=escape(name), **_STEPS), row, 1)
    if len(rows) > len(lines):
        figure.add_hline(1, line={"dash": "dot", "width": 1}, row=len(rows), col=1)
    colours, spare = dict[str, str](), cycle(_FAULT_COLOURS)
    for row, bands in enumerate(strips.values(), len(rows) + 1):
        for name in dict.fromkeys(name for *_, name in bands):
            key = class_key(name)
            corners = [time for start, end, own in bands if own == name for time in (start, start, end, end)]
            style = {
                "name": escape(name),
                "legendgroup": key,
                "showlegend": key not in colours,
                "hoverinfo": "name+x",
            }
            colours[key] = colours.get(key) or _COLOURS.get(key) or next(spare)
            outline = {"x": axis(corners), "y": [0, 1, 1, 0] * (len(corners) // 4), "mode": "none"}
            figure.add_trace(go.Scatter(**outline, **style, fill="toself", fillcolor=colours[key]), row, 1)
        figure.update_yaxes(range=[0, 1], visible=False, row=row)
    figure.update_xaxes(title="UTC" if first > 1e8 else "seconds", row=len(heights))
    title = escape(stream or "") + f" ({len(lines)} of {len(series)} sensors)" * (len(lines) < len(series))
    return figure.update_layout(
        title=title, height=150 + 150 * sum(heights), template="plotly_white", margin={"t": 50}
    )


def _records(answers: Any) -> list[Mapping[str, Any]]:
    if frames.is_frame(answers):
        return list(answers.to_dicts() if hasattr(answers, "to_dicts") else answers.to_dict("records"))
    return list(answers)


def _said(window: Mapping[str, Any]) -> str:
    unnamed = window.get("status") in ("unknown", "learning") or frames.is_missing(window["label"])
    return str(window.get("status", "learning") if unnamed else window["label"])


def _runs(windows: Iterable[Band]) -> list[Band]:
    """Windows that touch and got one answer are one band."""
    bands: list[Band] = []
    for start, end, name in windows:
        joins = bands and bands[-1][2] == name and start <= bands[-1][1] + 1e-6
        bands.append((bands.pop()[0] if joins else start, end, name))
    return bands


def _extremes(values: Floats) -> np.ndarray:
    """The rows worth drawing: each change of a state, or the lowest and highest of each stretch."""
    if values.dtype == object:
        return np.union1d(np.flatnonzero(values[1:] != values[:-1]) + 1, [0, len(values) - 1])
    size = len(values) // _BUCKETS + 1
    stretches = np.nan_to_num(np.pad(values, (0, -len(values) % size), "edge")).reshape(-1, size)
    offsets = np.arange(0, len(values), size)
    return np.union1d(offsets + stretches.argmin(axis=1), offsets + stretches.argmax(axis=1))
