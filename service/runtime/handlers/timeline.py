"""A stream's stored windows as a chart: each sensor's band, with the predictions under it."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from service.messages.commands import GetTimeline
from service.runtime.history import StoredHistory
from service.runtime.replies import to_json
from service.runtime.turn import Later, Turn, handles
from stream_fmm.arrays import Floats
from stream_fmm.inputs import Label
from stream_fmm.replies import Band, Timeline
from stream_fmm.results import Status

_MOST_WINDOWS = 50_000
_URGENCY = ("fault", "unknown", "normal", "learning")


class _Answer(NamedTuple):
    start: float
    end: float
    label: Label | None
    confidence: float
    novel: bool
    rare: bool
    status: Status
    anomaly: float | None
    sensors: list[str]


@handles(GetTimeline)
async def get_timeline(turn: Turn, command: GetTimeline) -> Later:
    stream, history, pipeline = turn.state.stream(command.stream), turn.state.history, turn.state.pipeline
    sensors, keeper, names = (
        list(pipeline.model.sensors),
        pipeline.logbook.scorekeeper,
        pipeline.model.spellings(),
    )

    def spell(label: Label | None, end: float) -> Label | None:
        """As its class is called today."""
        return None if label is None else names.get(keeper.key_now(label, stream.id, end), label)

    def draw() -> bytes:
        start, most = (-math.inf, command.points) if command.start is None else (command.start, _MOST_WINDOWS)
        answers, bands = _read(history, stream.id, len(sensors), (start, command.end), most + 1, spell)
        truncated = command.start is not None and len(answers) > most
        return to_json(_merge(answers[-most:], bands[-most:], sensors, command.points, truncated))

    return Later(draw)


def _read(
    history: StoredHistory,
    stream: int,
    sensors: int,
    times: tuple[float, float],
    most: int,
    spell: Callable[[Label | None, float], Label | None],
) -> tuple[list[_Answer], Floats]:
    """About the newest `most` windows that end in `(start, end]`, oldest first, and their bands."""
    answers: list[_Answer] = []
    bands = [np.empty((0, 2, sensors))]
    for part in history.windows(stream, math.nextafter(times[0], math.inf), times[1], backwards=True):
        answers += (
            _Answer(
                *(p["start"], p["end"], spell(p["label"], p["end"]), p["confidence"], p["novel"]),
                *(p["rare"] is not None, p.get("status", "learning"), p.get("anomaly"), p.get("sensors", [])),
            )
            for p in reversed(part.predictions)
        )
        # Sensors that were added since come last, and are missing here.
        bands.append(np.full((len(part.ends), 2, sensors), np.nan))
        bands[-1][:, :, : part.lows.shape[1]] = np.stack([part.lows, part.highs], 1)[::-1, :, :sensors]
        if len(answers) >= most:
            break
    return answers[::-1], np.concatenate(bands)[::-1]


def _merge(
    answers: list[_Answer], bands: Floats, sensors: list[str], points: int, truncated: bool
) -> Timeline:
    firsts = _group(answers, points)
    groups = [answers[first:stop] for first, stop in zip(firsts, [*firsts[1:], len(answers)], strict=False)]
    counts = Counter(answer.label for answer in answers)
    shown = [
        min(group, key=lambda own: (_URGENCY.index(own.status), counts[own.label], -(own.anomaly or 0.0)))
        for group in groups
    ]
    lows: list[list[float | None]] = np.fmin.reduceat(bands[:, 0], firsts).T.tolist()
    highs: list[list[float | None]] = np.fmax.reduceat(bands[:, 1], firsts).T.tolist()
    return Timeline(
        start=[group[0].start for group in groups],
        end=[group[-1].end for group in groups],
        count=[len(group) for group in groups],
        sensors={
            name: Band(low=low, high=high) for name, low, high in zip(sensors, lows, highs, strict=True)
        },
        shown_end=[answer.end for answer in shown],
        label=[answer.label for answer in shown],
        confidence=[answer.confidence for answer in shown],
        novel=[any(answer.novel for answer in group) for group in groups],
        rare=[any(answer.rare for answer in group) for group in groups],
        status=[answer.status for answer in shown],
        anomaly=[
            max((own.anomaly for own in group if own.anomaly is not None), default=None) for group in groups
        ],
        blamed=[answer.sensors for answer in shown],
        truncated=truncated,
    )


def _group(answers: list[_Answer], points: int) -> list[int]:
    """The first window of each point. Points are equal stretches of time, so none bridges a long pause."""
    if len(answers) <= points:
        return list(range(len(answers)))
    ends = np.array([answer.end for answer in answers])
    stretch = np.minimum((ends - ends[0]) / (ends[-1] - ends[0]) * points, points - 1).astype(np.int64)
    firsts: list[int] = np.flatnonzero(np.diff(stretch, prepend=-1)).tolist()
    return firsts
