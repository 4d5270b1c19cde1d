"""Learning and unlearning windows, with the records that go with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from service.runtime.stream import Stream
from service.runtime.turn import Turn
from service.store.chunks import Chunk
from stream_fmm.inputs import Label
from stream_fmm.replies import HistoryPoint
from stream_fmm.window_ids import window_ids

_HISTORY_GROWTH = 1.02
_HISTORY_SECONDS = 3_600


class Lesson(NamedTuple):
    """A window by its end, its label, and what was predicted for it."""

    end: float
    label: Label
    predicted: Label | None


def teach(turn: Turn, stream: Stream, window: Chunk, lesson: Lesson) -> None:
    """Learn one window, and keep it as an example that outlives retention."""
    learner, records = turn.state.learner, turn.records
    ids = window_ids(stream.name, np.array([lesson.end]))
    turn.act(
        learner, "learn_windows", window.layout, window.features, ids, [lesson.label], [lesson.predicted]
    )
    if records.add_example(stream.id, lesson.end, lesson.label, window):
        kept = turn.settings.labelled_windows_per_class
        records.trim_examples(label for label, count in learner.scores.class_counts().items() if count > kept)


def unteach(turn: Turn, stream: Stream, lessons: Sequence[Lesson]) -> None:
    """Take windows out of the learner, the detector and the scores."""
    if lessons:
        ends, labels, predicted = map(list, zip(*lessons, strict=True))
        turn.act(turn.state.learner, "forget", window_ids(stream.name, np.array(ends)), labels, predicted)


def present(turn: Turn) -> HistoryPoint:
    model = turn.state.learner.model
    return HistoryPoint(time=turn.now, learned=model.learned, rules=model.rule_count, theta=model.theta)


def note_history(turn: Turn) -> None:
    """Keep a point when the learner has grown by a fiftieth, or shrunk, or changed at all in an hour."""
    last, learned = turn.state.last_point, turn.state.learner.model.learned
    if (
        last is None
        or not last["learned"] <= learned <= last["learned"] * _HISTORY_GROWTH
        or turn.now - last["time"] > _HISTORY_SECONDS
    ):
        point = turn.state.last_point = present(turn)
        turn.records.add_history(point)
