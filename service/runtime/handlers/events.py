"""Alarms and predictions for listeners. They are read from the store, so ingestion never waits for anyone."""

from service.messages.commands import Cursor, Events, GetCursor, ListAlarms, ReadEvents
from service.messages.errors import NotFound
from service.runtime.replies import to_json
from service.runtime.turn import Later, Turn, handles
from service.store import records, windows

_ALARMS_PER_READ = 1_000
_BYTES_PER_READ = 1 << 20
_LARGEST_LAG_BYTES = 128 << 20
_NO_STREAM = -1


def _head(turn: Turn) -> Cursor:
    return Cursor(turn.state.id, turn.state.ledger.alarm, turn.state.ledger.window_position)


def _stream_id(turn: Turn, name: str | None) -> int | None:
    """A listener may wait for a stream that does not exist yet."""
    if name is None:
        return None
    return turn.state.streams[name].id if name in turn.state.streams else _NO_STREAM


@handles(ListAlarms)
async def list_alarms(turn: Turn, command: ListAlarms) -> Later:
    head, stream = _head(turn), _stream_id(turn, command.stream)

    def page() -> bytes:
        alarms = records.read_alarms(
            turn.resources.database, head.model, stream, 0, head.alarm, command.limit, True
        )
        return b'{"alarms":[%b]}' % b",".join(alarm for _, alarm in alarms)

    return Later(page)


@handles(GetCursor)
async def get_cursor(turn: Turn, command: GetCursor) -> Cursor:
    return _head(turn)


@handles(ReadEvents)
async def read_events(turn: Turn, command: ReadEvents) -> Events | Later:
    """A listener that has fallen far behind skips predictions, but never alarms."""
    head, cursor, database = _head(turn), command.cursor, turn.resources.database
    if cursor.model != head.model:
        raise NotFound(f"model {turn.state.name!r} was deleted")
    if not command.predictions or head.window - cursor.window > _LARGEST_LAG_BYTES:
        cursor = cursor._replace(window=head.window)
    if cursor == head:
        return Events([], [], head, more=False)
    stream = _stream_id(turn, command.stream)
    names = {s.id: s.name for s in turn.state.streams.values()} if cursor.window < head.window else {}

    def read() -> Events:
        alarms = records.read_alarms(
            database, head.model, stream, cursor.alarm, head.alarm, _ALARMS_PER_READ, False
        )
        last_alarm = alarms[-1][0] if len(alarms) == _ALARMS_PER_READ else head.alarm
        last_window = min(head.window, cursor.window + _BYTES_PER_READ)
        predictions = [
            to_json({"stream": names[number], **prediction})
            for number, chunk in windows.arrived_between(
                database, head.model, stream, cursor.window, last_window
            )
            if number in names
            for prediction in chunk.predictions
        ]
        reached = Cursor(head.model, last_alarm, last_window)
        return Events(predictions, alarms, reached, more=reached != head)

    return Later(read)
