"""What listeners, outboxes and Prometheus read. It comes from the store, so ingestion waits for none of them."""

import heapq
from collections import Counter

from service.messages.errors import NotFound
from service.messages.plant import (
    Cursor,
    Event,
    Events,
    Fleet,
    GetCursor,
    GetFleet,
    MarkSent,
    ReadEvents,
    ReadOutbox,
    Standing,
)
from service.runtime.state import ModelState
from service.runtime.turn import Later, Turn, handles, surveys
from service.store import alarms, windows
from stream_fmm.streams import Stream

_BYTES_PER_READ = 1 << 20
_LARGEST_LAG_BYTES = 128 << 20
_NEWS_SECONDS = 3_600


@surveys(GetCursor)
def head(state: ModelState, command: GetCursor | None = None) -> Cursor:
    return Cursor(state.id, state.counters.alarm, state.counters.window_position)


@handles(GetCursor)
async def get_cursor(turn: Turn, command: GetCursor) -> Cursor:
    return head(turn.state)


@handles(ReadEvents)
async def read_events(turn: Turn, command: ReadEvents) -> Later:
    """A listener that has fallen far behind skips predictions, but never alarms."""
    state, cursor, until = turn.state, command.cursor, command.until
    if cursor.model != state.id:
        raise NotFound(f"model {state.name!r} was deleted")
    skips = not command.predictions or until.window - cursor.window > _LARGEST_LAG_BYTES
    last_window = until.window if skips else min(until.window, cursor.window + _BYTES_PER_READ)
    streams = state.pipeline.logbook.by_id

    def read() -> Events:
        found, last_alarm = alarms.events(state.reader, cursor.alarm, until.alarm)
        predictions: dict[str, list[bytes]] = {}
        if not skips:
            for number, chunk in windows.arrived_between(state.reader, None, cursor.window, last_window):
                if stream := streams.get(number):
                    predictions.setdefault(stream.name, []).append(chunk.answers)
        return Events(found, predictions, Cursor(state.id, last_alarm, last_window))

    return Later(read)


@handles(ReadOutbox)
async def read_outbox(turn: Turn, command: ReadOutbox) -> Later:
    """A destination that is new to this model starts with the last hour's events."""
    state, until = turn.state, turn.state.counters.alarm
    after = command.after
    if after is None:
        if rows := await turn.read(
            state.reader.select, alarms.OUTBOX, "destination = ?", command.destination
        ):
            after = rows[0][1]
        else:
            old = turn.now - _NEWS_SECONDS
            [(after,)] = await turn.read(state.reader.query, "MAX(number)", alarms.EVENTS, "at < ?", old)
            turn.change.put(alarms.OUTBOX, command.destination, after or 0)

    def read() -> tuple[list[Event], int]:
        return (alarms.calling if command.people else alarms.events)(state.reader, after or 0, until)

    return Later(read)


@handles(MarkSent)
async def mark_sent(turn: Turn, command: MarkSent) -> bytes:
    if command.model == turn.state.id:
        turn.change.put(alarms.OUTBOX, command.destination, command.reached)
    return b""


@surveys(GetFleet)
def fleet(state: ModelState, command: GetFleet) -> Fleet:
    streams = chosen = list(state.pipeline.streams.values())
    if command.limit is not None and command.limit < len(streams):
        chosen = heapq.nsmallest(command.limit, streams, key=lambda own: not own.watch.alarms)
    statuses = Counter(stream.watch.status for stream in streams)
    severities = Counter(stored.alarm["severity"] for stored in state.alarms.active())
    return Fleet([_standing(stream) for stream in chosen], statuses, severities)


def _standing(stream: Stream) -> Standing:
    watch = stream.watch
    now = (watch.status, watch.label, watch.since, len(watch.alarms))
    return Standing(stream.name, *now, watch.anomaly, watch.last_end, watch.heard_at)
