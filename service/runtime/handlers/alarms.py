"""Listing alarms, and what people do about them."""

from typing import Any

from pydantic_core import to_json

from service.messages.commands import Page
from service.messages.errors import NotFound, Refusal
from service.messages.plant import (
    AcknowledgeAlarm,
    GetAlarm,
    LabelAlarm,
    ListAlarms,
    PauseStream,
    ShelveAlarm,
)
from service.outputs import downloads
from service.runtime.handlers.labels import add_label, edit_label
from service.runtime.turn import Later, Turn, handles
from service.store import alarms
from service.store.alarms import Stored
from stream_fmm.alarms import AlarmList

_COLUMNS = {
    "id": int,
    **dict.fromkeys(("stream", "kind", "severity"), str),
    "active": bool,
    **dict.fromkeys(("label", "sensors", "text"), str),
    **dict.fromkeys(("anomaly", "start", "end", "raised_at"), float),
    "acknowledged": bool,
    **dict.fromkeys(("acknowledged_at", "shelved_until"), float),
    "note": str,
    "label_id": int,
}


@handles(ListAlarms)
async def list_alarms(turn: Turn, query: ListAlarms) -> Later:
    state, now = turn.state, turn.now
    stream = None if query.stream is None else state.pipeline.logbook.draft(query.stream).id

    def read() -> Page:
        found, total = alarms.page(state.reader, query, stream, now)
        following = query.offset + query.limit if query.offset + query.limit < total else None
        if query.format == "json":
            return Page(to_json(AlarmList(alarms=found, total=total, next=following)), following)
        return Page(downloads.encode(downloads.frame_of(found, _COLUMNS), query.format), following)

    return Later(read)


@handles(GetAlarm)
async def get_alarm(turn: Turn, command: GetAlarm) -> bytes:
    return to_json((await _find(turn, command.id)).alarm)


@handles(AcknowledgeAlarm)
async def acknowledge(turn: Turn, command: AcknowledgeAlarm) -> bytes:
    stored, log = await _find(turn, command.id), turn.state.alarms
    if command.acknowledged:
        return log.write(turn.change, stored, "acknowledged", turn.now, _seen(turn, stored, command.note))
    fields = {"acknowledged": False, "acknowledged_at": None} | _noted(command.note)
    return log.write(turn.change, stored, "unacknowledged", turn.now, fields)


@handles(ShelveAlarm)
async def shelve(turn: Turn, command: ShelveAlarm) -> bytes:
    """The alarms of one trouble share a shelf, so this may move the others' too."""
    stored, log = await _find(turn, command.id), turn.state.alarms
    shelf = {"shelved_until": turn.now + command.seconds if command.seconds else None}
    for each in (*log.alike(stored), stored):
        fields = shelf | _noted(command.note if each is stored else None)
        reply = log.write(turn.change, each, "shelved" if command.seconds else "unshelved", turn.now, fields)
    return reply


@handles(LabelAlarm)
async def label(turn: Turn, command: LabelAlarm) -> bytes:
    """The label covers the alarm so far. A second call changes that label, but never a wider one."""
    stored, book = await _find(turn, command.id), turn.state.pipeline.logbook
    alarm, stream = stored.alarm, book.by_id.get(stored.stream)
    name = alarm["label"] if command.label is None else command.label
    if stream is None or stream.deletions:
        raise Refusal(f"the stream of alarm {command.id} was deleted, so there is nothing to label")
    end = stream.last_end if alarm["end"] is None else alarm["end"]
    if alarm["kind"] == "offline" or end is None or end <= alarm["start"]:
        raise Refusal(f"alarm {command.id} covers no windows: acknowledge it, or label a range of its stream")
    if name is None:
        raise Refusal(f"label: alarm {command.id} names no class to confirm, so say what it was")
    earlier = book.ranges.get(alarm["label_id"] or 0)
    if earlier and not earlier.deleted and earlier.start == alarm["start"] and (earlier.end or end) <= end:
        made = await edit_label(turn, earlier.id, label=name, end=end, **_noted(command.note))
    else:
        made = await add_label(turn, stream.name, alarm["start"], end, name, command.note)
    fields = _seen(turn, stored, command.note) | {"label_id": made.range.id}
    return turn.state.alarms.write(turn.change, stored, "labelled", turn.now, fields)


@handles(PauseStream)
async def pause(turn: Turn, command: PauseStream) -> bytes:
    state = turn.state
    stream = state.pipeline.stream(command.stream)
    state.alarms.record(turn.change, stream, stream.watch.pause(turn.now), turn.now)
    state.save_streams(turn.change, [stream])
    return b""


async def _find(turn: Turn, number: int) -> Stored:
    if not (found := await turn.read(alarms.select, turn.state.reader, "id = ?", number)):
        raise NotFound(f"model {turn.state.name!r} has no alarm {number}")
    return found[0]


def _seen(turn: Turn, stored: Stored, note: str | None) -> dict[str, Any]:
    at = stored.alarm["acknowledged_at"] or turn.now
    return {"acknowledged": True, "acknowledged_at": at} | _noted(note)


def _noted(note: str | None) -> dict[str, Any]:
    return {} if note is None else {"note": note}
