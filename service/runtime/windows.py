"""What happens to windows as they close: each is predicted, learned if it has a label, stored and watched."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import cast

from service.runtime import spans
from service.runtime.alarms import Shift
from service.runtime.replies import json_list, to_json
from service.runtime.stream import Stream
from service.runtime.teaching import Lesson, note_history, teach
from service.runtime.turn import Turn
from service.schemas.replies import Alarm, WindowPrediction
from service.store import labels as stored_labels
from service.store.chunks import Chunk
from stream_fmm.align import Windows
from stream_fmm.arrays import Floats
from stream_fmm.errors import LimitError
from stream_fmm.inputs import Label

_INLINE_WINDOWS = 32
_CHUNK_WINDOWS = 64


async def settle(turn: Turn, stream: Stream, windows: Windows) -> bytes:
    """Deal with the windows that a stream's aligner has just given, and return their predictions as JSON."""
    if not len(windows):
        if stream.timed_out or stream.watch.silent:
            _raise_alarms(turn, stream, turn.act(stream, "observe", (), 0.0, "", turn.settings.alarm_windows))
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
    batch, missing = windows.batch, windows.missing
    layout = _layout(turn, batch.names)
    predictions: list[WindowPrediction] = []
    answers = []
    for run in _runs(ends, stream.aligner.hop):
        features = batch.values[run]
        made = _predict_then_learn(turn, stream, layout, features, starts[run], ends[run], missing[run])
        answers.append(to_json(made))
        turn.records.add_windows(
            stream.id, made[0]["end"], made[-1]["end"], Chunk(layout, features, answers[-1])
        )
        predictions += made
    sightings = [
        (p["end"], p["label"], p["rare"] and p["rare"]["label"], p["novel"], p["missing"])
        for p in predictions
    ]
    newest = to_json(predictions[-1]).decode()
    _raise_alarms(
        turn, stream, turn.act(stream, "observe", sightings, min(starts), newest, turn.settings.alarm_windows)
    )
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
    starts: list[float],
    ends: list[float],
    missing: list[list[str]],
) -> list[WindowPrediction]:
    """A labelled window is learned before the next is predicted, however the samples were split."""
    learner = turn.state.learner
    labels = spans.winners(sorted(stream.labels.values()), starts, ends)
    made: list[WindowPrediction] = []
    for index, label in enumerate(labels):
        if label is None and index + 1 < len(labels):
            continue
        for answer in learner.model.predict(learner.batch(layout, features[len(made) : index + 1])):
            at = len(made)
            made.append(
                cast(
                    WindowPrediction, {"start": starts[at], "end": ends[at], **answer, "missing": missing[at]}
                )
            )
        if label is not None:
            _learn(
                turn, stream, Chunk(layout, features[index : index + 1], to_json(made[-1:])), made[-1], label
            )
    return made


def _learn(turn: Turn, stream: Stream, window: Chunk, prediction: WindowPrediction, label: Label) -> None:
    # The model may have run out of room for classes since the label was accepted. The samples still count.
    with suppress(LimitError):
        teach(turn, stream, window, Lesson(prediction["end"], label, prediction["label"]))
        note_history(turn)


def _layout(turn: Turn, names: tuple[Hashable, ...]) -> int:
    layouts = turn.state.learner.layouts
    if not layouts or layouts[-1] != names:
        turn.act(turn.state.learner, "add_layout", names)
    return len(layouts) - 1


def _raise_alarms(turn: Turn, stream: Stream, shifts: list[Shift]) -> None:
    for shift in shifts:
        about_class = shift.kind in ("state", "rare")
        alarm = Alarm(
            id=0,
            stream=stream.name,
            kind=shift.kind,
            active=shift.value is not None,
            label=shift.value if about_class else None,
            previous=shift.previous if about_class else None,
            sensor=str(shift.value or shift.previous) if shift.kind == "silent" else None,
            time=shift.time,
            raised_at=turn.now,
            text=f"{stream.name}: {shift.text()}",
        )
        turn.records.add_alarm(stream.id, alarm)
        turn.state.activity["alarms"] += 1
