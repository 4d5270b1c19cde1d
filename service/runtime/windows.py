"""What happens to windows as they close: each is predicted, learned if it has a label, stored and watched."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import cast

import numpy as np

from service.runtime import spans
from service.runtime.alarms import Shift
from service.runtime.replies import json_list, to_json
from service.runtime.stream import Stream
from service.runtime.teaching import Lesson, note_history, teach
from service.runtime.turn import Turn
from service.store import labels as stored_labels
from service.store.chunks import Chunk
from stream_fmm.align import Windows
from stream_fmm.arrays import Floats
from stream_fmm.errors import LimitError
from stream_fmm.inputs import Label
from stream_fmm.replies import Alarm, WindowPrediction

_INLINE_WINDOWS = 32
_CHUNK_WINDOWS = 64


async def settle(turn: Turn, stream: Stream, windows: Windows) -> bytes:
    """Deal with the windows that a stream's aligner has just given, and return their predictions as JSON."""
    if not len(windows):
        if stream.timed_out or stream.watch.silent:
            _observe(turn, stream, [], 0.0)
        return b"[]"
    ends: list[float] = windows.ends.tolist()
    if (earliest := min(ends)) < stream.labels_from:
        # The device's clock went back, to a time whose labels are no longer in memory.
        found = await turn.read(
            stored_labels.read, turn.resources.database, turn.state.id, stream.id, earliest
        )
        turn.act(stream, "recall_labels", found, earliest)
    return await turn.run(len(ends) > _INLINE_WINDOWS, _settle, turn, stream, windows, ends)


def _settle(turn: Turn, stream: Stream, windows: Windows, ends: list[float]) -> bytes:
    starts: list[float] = windows.starts.tolist()
    batch = windows.batch
    layout = _layout(turn, batch.names)
    frames = [
        {"start": start, "end": end, "missing": missing}
        for start, end, missing in zip(starts, ends, windows.missing, strict=True)
    ]
    predictions = cast(list[WindowPrediction], frames)
    bands = np.concatenate((windows.lows, windows.highs), axis=1)
    answers = []
    for run in _runs(ends, stream.aligner.hop):
        labels = spans.winners(sorted(stream.labels.values()), starts[run], ends[run])
        _predict_then_learn(turn, stream, layout, batch.values[run], labels, predictions[run])
        answers.append(to_json(predictions[run]))
        chunk = Chunk(layout, batch.values[run], answers[-1], bands[run])
        turn.records.add_windows(stream.id, ends[run.start], ends[run.stop - 1], chunk)
    _observe(turn, stream, predictions, min(starts))
    turn.state.activity["windows"] += len(ends)
    return json_list(answers)


def _runs(ends: list[float], hop: float) -> Iterator[slice]:
    """Short runs of neighbouring windows. With no gap inside any, stored chunks never interleave."""
    first = 0
    for index in range(1, len(ends)):
        if index - first == _CHUNK_WINDOWS or not 0 < ends[index] - ends[index - 1] < 1.5 * hop:
            yield slice(first, index)
            first = index
    yield slice(first, len(ends))


def _predict_then_learn(
    turn: Turn,
    stream: Stream,
    layout: int,
    features: Floats,
    labels: list[Label | None],
    predictions: list[WindowPrediction],
) -> None:
    """Fill in the predictions. A labelled window is learned before the next one is predicted.

    So the result does not depend on how the samples were split between requests.
    """
    learner, first = turn.state.learner, 0
    for stop, label in enumerate(labels, 1):
        if label is None and stop < len(labels):
            continue
        answers = learner.model.predict(learner.batch(layout, features[first:stop]))
        for prediction, answer in zip(predictions[first:stop], answers, strict=True):
            prediction.update(answer)  # type: ignore[typeddict-item]
        if label is not None:
            window = Chunk(layout, features[stop - 1 : stop], to_json([prediction]))
            # The model may have run out of classes since the label was accepted. The samples still count.
            with suppress(LimitError):
                teach(turn, stream, window, Lesson(prediction["end"], label, prediction["label"]))
                note_history(turn)
        first = stop


def _observe(turn: Turn, stream: Stream, predictions: list[WindowPrediction], first_start: float) -> None:
    sightings = [
        (p["end"], p["label"], p["rare"] and p["rare"]["label"], p["novel"], p["missing"])
        for p in predictions
    ]
    newest = to_json(predictions[-1]).decode() if predictions else ""
    for shift in turn.act(stream, "observe", sightings, first_start, newest, turn.settings.alarm_windows):
        turn.records.add_alarm(stream.id, _alarm(stream.name, shift, turn.now))
        turn.state.activity["alarms"] += 1


def _layout(turn: Turn, names: tuple[Hashable, ...]) -> int:
    layouts = turn.state.learner.layouts
    if not layouts or layouts[-1] != names:
        turn.act(turn.state.learner, "add_layout", names)
    return len(layouts) - 1


def _alarm(stream: str, shift: Shift, now: float) -> Alarm:
    about_class = shift.kind in ("state", "rare")
    return Alarm(
        id=0,
        stream=stream,
        kind=shift.kind,
        active=shift.value is not None,
        label=shift.value if about_class else None,
        previous=shift.previous if about_class else None,
        sensor=str(shift.value or shift.previous) if shift.kind == "silent" else None,
        time=shift.time,
        raised_at=now,
        text=f"{stream}: {shift.text()}",
    )
