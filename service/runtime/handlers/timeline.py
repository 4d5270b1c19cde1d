"""A stream's stored windows as a chart: each sensor's band, with the predictions under it."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from service.messages.commands import GetTimeline
from service.runtime.replies import to_json
from service.runtime.turn import Later, Turn, handles
from service.store.windows import StoredWindows
from stream_fmm.arrays import Floats
from stream_fmm.inputs import Label
from stream_fmm.replies import Band, Timeline

_MOST_WINDOWS = 50_000


class _Answer(NamedTuple):
    start: float
    end: float
    label: Label | None
    confidence: float
    novel: bool
    rare: bool


@handles(GetTimeline)
async def get_timeline(turn: Turn, command: GetTimeline) -> Later:
    stored = turn.stored_windows(turn.state.stream(command.stream))
    sensors = list(turn.state.learner.model.sensors)

    def draw() -> bytes:
        start, most = (-math.inf, command.points) if command.start is None else (command.start, _MOST_WINDOWS)
        answers, bands = _read(stored, len(sensors), start, command.end, most + 1)
        truncated = command.start is not None and len(answers) > most
        return to_json(_merge(answers[-most:], bands[-most:], sensors, command.points, truncated))

    return Later(draw)


def _read(
    stored: StoredWindows, sensors: int, start: float, end: float, most: int
) -> tuple[list[_Answer], Floats]:
    """About the newest `most` windows that end in `(start, end]`, oldest first, and their bands."""
    answers: list[_Answer] = []
    bands = [np.empty((0, 2, sensors))]
    for chunk in stored.chunks_backwards(end):
        rows = [index for index, p in enumerate(chunk.predictions) if start < p["end"] <= end][::-1]
        for p in map(chunk.predictions.__getitem__, rows):
            answers.append(
                _Answer(p["start"], p["end"], p["label"], p["confidence"], p["novel"], p["rare"] is not None)
            )
        # Sensors that were added since come last, and are missing here.
        known = chunk.bands.shape[1] // 2
        bands.append(np.full((len(rows), 2, sensors), np.nan))
        bands[-1][:, :, :known] = chunk.bands[rows].reshape(-1, 2, known)[:, :, :sensors]
        if len(answers) >= most or chunk.predictions[0]["end"] <= start:
            break
    return answers[::-1], np.concatenate(bands)[::-1]


def _merge(
    answers: list[_Answer], bands: Floats, sensors: list[str], points: int, truncated: bool
) -> Timeline:
    firsts = _group(answers, points)
    groups = [answers[first:stop] for first, stop in zip(firsts, [*firsts[1:], len(answers)], strict=False)]
    counts = Counter(answer.label for answer in answers)
    shown = [min(group, key=lambda answer: counts[answer.label]) for group in groups]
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
