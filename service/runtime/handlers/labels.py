"""Labels and classes. Each change is stored at once, and the fit is derived again after the turn."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from service.messages import commands
from service.messages.commands import Page
from service.messages.errors import NotFound
from service.outputs.downloads import encode, frame_of
from service.runtime.replies import to_json
from service.runtime.state import ModelState
from service.runtime.turn import Later, Then, Turn, handles
from service.store import labels
from service.store.retention import WINDOW_KIND
from stream_fmm.inputs import Label
from stream_fmm.replies import LabelPage, LabelRecord
from stream_fmm.teaching.classes import class_key
from stream_fmm.teaching.labels import Range, untils
from stream_fmm.teaching.logbook import Logbook, Relabelled

_BEYOND_RETENTION = (
    "part of the range is past retention: its windows are no longer stored, except those that a label held"
)
_COLUMNS = {
    "id": int,
    "stream": str,
    **dict.fromkeys(("start", "end", "until"), float),
    "label": str,
    "note": str,
    "changed": float,
    **dict.fromkeys(("open", "deleted", "stream_deleted"), bool),
}


def record(logbook: Logbook, own: Range, until: float) -> LabelRecord:
    stream = logbook.by_id[own.stream]
    return LabelRecord(
        id=own.id,
        stream=stream.name,
        start=own.start,
        end=own.end,
        label=logbook.spelling(own.label),
        until=None if until == math.inf else until,
        open=until == math.inf,
        note=own.note,
        changed=own.changed,
        deleted=own.deleted,
        stream_deleted=bool(stream.deletions),
    )


async def add_label(
    turn: Turn, stream: str, start: float, end: float | None, label: Label, note: str | None
) -> Relabelled:
    if stream not in turn.state.pipeline.streams:
        turn.state.check_new_stream()
    return await _relabel(turn, lambda: turn.state.pipeline.label(stream, start, end, label, note, turn.now))


async def edit_label(turn: Turn, number: int, **fields: Any) -> Relabelled:
    return await _relabel(turn, lambda: turn.state.pipeline.logbook.edit(number, turn.now, **fields))


@handles(commands.AddLabel)
async def post_label(turn: Turn, command: commands.AddLabel) -> bytes:
    done = await add_label(turn, command.stream, command.start, command.end, command.label, command.note)
    state, turn.waits = turn.state, command.wait
    if state.counters.alarm:
        stream = state.stream(command.stream)
        await turn.read(state.alarms.settle, turn.change, state.reader, stream, done.range, turn.now)
    return _reply(state, done)


@handles(commands.ChangeLabel)
async def change_label(turn: Turn, command: commands.ChangeLabel) -> bytes:
    """The labels of a deleted stream still go by its name."""
    logbook = turn.state.pipeline.logbook
    own = logbook.ranges.get(command.id)
    if own is None or logbook.by_id[own.stream].name != command.stream:
        raise NotFound(f"stream {command.stream!r} has no label {command.id}")
    return _reply(turn.state, await edit_label(turn, own.id, **command.fields))


async def _relabel(turn: Turn, change: Callable[[], Relabelled]) -> Relabelled:
    state, logbook = turn.state, turn.state.pipeline.logbook

    def apply() -> Relabelled:
        scorekeeper = logbook.scorekeeper
        done = change()
        _save(turn, [done.range])
        if logbook.scorekeeper is not scorekeeper:
            state.save_model(turn.change)
        return done

    turn.waits = True
    return await turn.read(apply)


def _save(turn: Turn, ranges: Iterable[Range]) -> None:
    state, logbook = turn.state, turn.state.pipeline.logbook
    state.counters.labels, streams = logbook.last_label, set()
    for own in ranges:
        streams.add(stream := logbook.by_id[own.stream])
        labels.put(turn.change, own, stream.name)
    state.save_streams(turn.change, streams)


def _reply(state: ModelState, done: Relabelled) -> bytes:
    own, logbook = done.range, state.pipeline.logbook
    until = logbook.until(own)
    first, last = state.retention.expired.get((WINDOW_KIND, own.stream), (math.inf, -math.inf))
    expired = max(first, own.start + (state.pipeline.model.window or 0.0)) <= min(last, until)
    outcome = {"windows": done.windows, "unlearned": done.unlearned, "beyond_retention": expired}
    return to_json({**record(logbook, own, until), **outcome, "messages": [_BEYOND_RETENTION] * expired})


@handles(commands.ListLabels)
async def list_labels(turn: Turn, command: commands.ListLabels) -> Later:
    logbook, key = turn.state.pipeline.logbook, None if command.label is None else class_key(command.label)
    if command.living:
        streams = [turn.state.stream(command.stream or "")]
    else:
        streams = [own for own in logbook.by_id.values() if command.stream in (None, own.name)]
    lists = [list(stream.ranges) for stream in streams]

    def page() -> Page:
        found = sorted(
            (
                (own, until)
                for ranges in lists
                for own, until in zip(ranges, untils(ranges), strict=True)
                if command.deleted in (None, own.deleted) and key in (None, class_key(own.label))
                if until >= command.start and own.start <= command.end
            ),
            key=lambda pair: pair[0].id,
            reverse=command.newest_first,
        )
        after, sign = command.after, -1 if command.newest_first else 1
        rest = [pair for pair in found if after is None or sign * pair[0].id > sign * after]
        shown = [record(logbook, *pair) for pair in rest[: command.limit]]
        following = shown[-1]["id"] if len(rest) > len(shown) else None
        if command.format == "json":
            return Page(to_json(LabelPage(labels=shown, total=len(found), next=following)), following)
        return Page(encode(frame_of(shown, _COLUMNS), command.format), following)

    return Later(page)


@handles(commands.RenameClass)
async def rename_class(turn: Turn, command: commands.RenameClass) -> Then:
    state, pipeline = turn.state, turn.state.pipeline
    old = pipeline.model.spellings().get(class_key(command.old), command.old)

    def rename() -> None:
        changed = pipeline.rename_class(old, command.new, turn.now)
        state.unsaved.update(pipeline.streams.values())
        _save(turn, changed)
        state.save_setup(turn.change)
        new = pipeline.model.spellings()[class_key(command.new)]
        state.alarms.rename_class(turn.change, state.reader, old, new)

    await turn.read(rename)
    return Then(commands.GetModel())
