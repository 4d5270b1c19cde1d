"""Alarms as they stand, the log of their changes, and how far each destination has read that log."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, cast, get_args

from pydantic_core import from_json, to_json

from service.messages.plant import Event, ListAlarms
from service.store.changes import Change
from service.store.tables import BYTES, INTEGER, REAL, Reader, table
from stream_fmm.alarms import SEVERITY, Alarm, Severity, format1
from stream_fmm.alarms.records import UNTOUCHED
from stream_fmm.teaching.classes import Key, class_key

# `number` is the one that the stream's watch gave it. `until` is infinite while it is active.
ALARMS = table(
    "alarms",
    2,
    "model, stream, id",
    id=INTEGER,
    stream=INTEGER,
    number=INTEGER,
    kind=BYTES,
    label=BYTES,
    severity=INTEGER,
    start=REAL,
    until=REAL,
    handled=INTEGER,
    shelved_until=REAL,
    data=BYTES,
)
EVENTS = table(
    "alarm_events", 2, number=INTEGER, alarm=INTEGER, stream=INTEGER, at=REAL, notify=INTEGER, data=BYTES
)
OUTBOX = table("outbox", 2, destination=BYTES, reached=INTEGER)

TABLES = (ALARMS, EVENTS, OUTBOX)

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From the least to the most."""

_EVENTS_PER_READ = 1_000
_ALARMS_PER_DIGEST = 10_000


class Stored(NamedTuple):
    """An alarm, with its stream's id and the number that the stream's watch gave it."""

    stream: int
    number: int
    alarm: Alarm


def put(change: Change, stored: Stored) -> bytes:
    stream, number, alarm = stored
    data = to_json(alarm)
    until = math.inf if alarm["end"] is None else alarm["end"]
    handled = alarm["acknowledged"] or alarm["severity"] == "info"
    change.put(
        ALARMS,
        *(alarm["id"], stream, number, alarm["kind"].encode(), to_json(alarm["label"])),
        *(SEVERITIES.index(alarm["severity"]), float(alarm["start"]), float(until)),
        *(int(handled), alarm["shelved_until"] or 0.0, data),
    )
    return data


def select(reader: Reader, clause: str, *parameters: Any) -> list[Stored]:
    return [Stored(row[1], row[2], from_json(row[-1])) for row in reader.select(ALARMS, clause, *parameters)]


def unhandled(reader: Reader, stream: int, start: float, end: float) -> list[Stored]:
    """A stream's alarms about its machine that touch a range, and that nobody has acknowledged."""
    clause = "stream = ? AND handled = 0 AND kind IN (?, ?) AND until > ? AND start < ? ORDER BY id"
    return select(reader, clause, stream, b"state", b"novel", float(start), float(end))


def labelled(reader: Reader, key: Key) -> list[Stored]:
    """The alarms of one class, however it was spelled at the time."""
    spellings = [label for (label,) in reader.query("DISTINCT label", ALARMS, "label <> ?", b"null")]
    same = [label for label in spellings if class_key(from_json(label)) == key]
    return [stored for label in same for stored in select(reader, "label = ?", label)]


def trim(change: Change, last: int) -> None:
    """Remove the events up to this one, and the alarms among them that are over."""
    change.remove(EVENTS, "number <= ?", last)
    change.remove(ALARMS, "id <= ? AND until < ? AND shelved_until = 0", last, math.inf)


def events(reader: Reader, after: int, until: int) -> tuple[list[Event], int]:
    """The first events in a range, and the number that they reach."""
    clause = "number > ? AND number <= ? ORDER BY number LIMIT ?"
    rows = reader.select(EVENTS, clause, after, until, _EVENTS_PER_READ) if after < until else []
    found = [Event(from_json(row[-1])["stream"], row[0], row[-1]) for row in rows]
    return found, found[-1].number if found else until


def calling(reader: Reader, after: int, until: int) -> tuple[list[Event], int]:
    """Like `events`, but each alarm that called for a person, as it stands now, unless one has seen to it."""
    until = min(until, after + _ALARMS_PER_DIGEST)
    called = "SELECT alarm FROM alarm_events WHERE model = ? AND notify = 1 AND number > ? AND number <= ?"
    clause = f"id IN ({called}) AND handled = 0 AND shelved_until = 0 ORDER BY id"
    found = [stored.alarm for stored in select(reader, clause, reader.model, after, until)]
    return [Event(alarm["stream"], alarm["event"], to_json(alarm)) for alarm in found], until


def page(reader: Reader, query: ListAlarms, stream: int | None, now: float) -> tuple[list[Alarm], int]:
    """The alarms that a query asks for, and how many meet its filters."""
    filters = {
        "stream = ?": stream,
        "kind = ?": query.kind and query.kind.encode(),
        "severity = ?": query.severity and SEVERITIES.index(query.severity),
        f"until {'=' if query.active else '<'} ?": None if query.active is None else math.inf,
        f"{'' if query.pending else 'NOT'} (handled = 0 AND shelved_until <= ?)": (
            None if query.pending is None else now
        ),
        "until >= ?": query.start,
        "start <= ?": query.end,
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    clause = " AND ".join(given) or "TRUE"
    order = "severity DESC, id DESC" if query.order == "severity" else "id DESC"
    [(total,)] = reader.query("COUNT(*)", ALARMS, clause, *given.values())
    found = select(
        reader, f"{clause} ORDER BY {order} LIMIT ? OFFSET ?", *given.values(), query.limit, query.offset
    )
    return [alarm for _, _, alarm in found], total


def from_format_1(change: Change, rows: Iterable[tuple[int, int, dict[str, Any]]]) -> None:
    """Format 1 logged each change as an alarm of its own. All are kept, as history that needs nobody."""
    next_times: dict[tuple[int, str, str | None], float] = {}
    for number, stream, old in sorted(rows, key=lambda row: -row[0]):
        start = old["raised_at"] if old["time"] is None else old["time"]
        subject = (stream, old["kind"], old["sensor"])
        was_trouble = old["active"] and not (old["kind"] == "state" and format1.is_healthy(old["label"]))
        added = {
            "severity": SEVERITY.get(old["kind"], "medium") if was_trouble else "info",
            "sensors": [] if old["sensor"] is None else [old["sensor"]],
            "anomaly": None,
            "start": start,
            "end": max(start, next_times.get(subject, start)) if was_trouble else start,
            "acknowledged": True,
            "change": "noted",
            "event": number,
        }
        next_times[subject] = start
        alarm = old | UNTOUCHED | added
        put(change, Stored(stream, 0, cast(Alarm, alarm | {"active": False})))
        change.put(EVENTS, number, number, stream, 0.0, 0, to_json(alarm))
