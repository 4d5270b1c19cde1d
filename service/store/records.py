"""Appending to the tables that grow, and the retention that bounds each of them."""

import json
import time
from collections.abc import Iterable

from service.messages.commands import Retry
from service.settings import Settings
from service.store.changes import Change
from service.store.chunks import Chunk
from service.store.database import Database
from service.store.schema import ALARMS, EXAMPLES, HISTORY, REPLIES, WINDOWS, Ledger, Table
from stream_fmm.inputs import Label
from stream_fmm.replies import Alarm, HistoryPoint

HISTORY_POINTS = 2_000

# A row's keys and index entry, so that the byte limits hold for small rows too.
_ROW_BYTES = 128
_LARGEST_TRIM_BYTES = 1 << 20

_NOTE_EXPIRED = (
    "INSERT INTO expired SELECT model, stream, MIN(first_end), MAX(last_end) FROM windows"
    " WHERE model = ? AND position < ? GROUP BY model, stream ON CONFLICT (model, stream) DO UPDATE SET"
    " first_end = CASE WHEN excluded.first_end < expired.first_end THEN excluded.first_end"
    " ELSE expired.first_end END,"
    " last_end = CASE WHEN excluded.last_end > expired.last_end THEN excluded.last_end"
    " ELSE expired.last_end END"
)


class Records:
    """Adds one command's rows to its change. The oldest rows leave, a little at a time, as new ones come."""

    __slots__ = ("_change", "_ledger", "_settings")

    def __init__(self, change: Change, ledger: Ledger, settings: Settings) -> None:
        self._change = change
        self._ledger = ledger
        self._settings = settings

    def add_windows(self, stream: int, first_end: float, last_end: float, chunk: Chunk) -> None:
        data = chunk.to_bytes()
        position, kept = self._ledger.window_position, self._settings.retention_bytes
        self._change.put(WINDOWS, position, stream, first_end, last_end, time.time(), data)
        self._ledger.window_position += len(data) + _ROW_BYTES
        if _trim_is_due(position, self._ledger.window_position, kept):
            self.drop_windows(self._ledger.window_position - kept)

    def drop_windows(self, before: int) -> None:
        self._change.removals.append((_NOTE_EXPIRED, (self._change.model, before)))
        self._change.remove(WINDOWS, "position < ?", before)

    def add_reply(self, retry: Retry, reply: bytes) -> None:
        position, kept = self._ledger.reply_position, self._settings.idempotency_bytes
        self._change.put(REPLIES, retry.key, retry.request, position, time.time(), reply)
        self._ledger.reply_position += len(reply) + _ROW_BYTES
        if _trim_is_due(position, self._ledger.reply_position, kept):
            self.drop_replies(min(position, self._ledger.reply_position - kept))

    def drop_replies(self, before: int) -> None:
        self._change.remove(REPLIES, "position < ?", before)

    def add_example(self, stream: int, end: float, label: Label, chunk: Chunk) -> bool:
        """Return whether it is time to call `trim_examples`."""
        number = self._ledger.example = self._ledger.example + 1
        self._change.put(EXAMPLES, stream, end, json.dumps(label), number, chunk.to_bytes())
        return _trim_is_due(number - 1, number, self._settings.labelled_windows_per_class)

    def trim_examples(self, labels: Iterable[Label]) -> None:
        kept = self._settings.labelled_windows_per_class
        for label in map(json.dumps, labels):
            self._change.remove(
                EXAMPLES,
                "label = ? AND number <= (SELECT number FROM examples WHERE model = ? AND label = ?"
                " ORDER BY number DESC LIMIT 1 OFFSET ?)",
                *(label, self._change.model, label, kept),
            )

    def drop_examples(self, stream: int, ends: list[float]) -> None:
        for first in range(0, len(ends), 500):
            batch = ends[first : first + 500]
            condition = f"stream = ? AND last_end IN ({', '.join('?' * len(batch))})"
            self._change.remove(EXAMPLES, condition, stream, *batch)

    def add_alarm(self, stream: int, alarm: Alarm) -> None:
        number = alarm["id"] = self._ledger.alarm = self._ledger.alarm + 1
        self._change.put(ALARMS, number, stream, json.dumps(alarm))
        self._keep_newest(ALARMS, number, self._settings.alarms_kept)

    def add_history(self, point: HistoryPoint) -> None:
        number = self._ledger.history_point = self._ledger.history_point + 1
        self._change.put(HISTORY, number, json.dumps(point))
        self._keep_newest(HISTORY, number, HISTORY_POINTS)

    def _keep_newest(self, table: Table, newest: int, kept: int) -> None:
        if _trim_is_due(newest - 1, newest, kept):
            self._change.remove(table, "id <= ?", newest - kept)


def _trim_is_due(before: int, after: int, kept: int) -> bool:
    """True whenever a counter that is past its limit has grown by about another 64th of that limit."""
    step = min(kept // 64 + 1, _LARGEST_TRIM_BYTES)
    return after > kept and before // step != after // step


def aged_out(database: Database, table: Table, model: int, cutoff: float) -> int | None:
    """The position before which all rows arrived earlier than `cutoff`, or None if there is no such row."""
    [(newest,)] = database.read(f"SELECT MAX(position) FROM {table.name} WHERE model = ?", (model,))
    query = (
        f"SELECT position, arrived FROM {table.name}"
        " WHERE model = ? AND arrived >= ? ORDER BY position LIMIT 1"
    )
    oldest = database.read(query, (model, 0.0))
    if newest is None or not oldest or oldest[0][1] >= cutoff:
        return None
    young = database.read(query, (model, cutoff))
    return int(young[0][0] if young else newest + 1)


def find_reply(database: Database, model: int, key: bytes) -> tuple[bytes, bytes] | None:
    """The digest of the request that first carried a key, and the reply that it got."""
    rows = database.read(
        "SELECT request_digest, reply FROM replies WHERE model = ? AND key_digest = ?", (model, key)
    )
    return (rows[0][0], rows[0][1]) if rows else None


def read_alarms(
    database: Database, model: int, stream: int | None, after: int, last: int, limit: int, newest_first: bool
) -> list[tuple[int, bytes]]:
    """The id and JSON of alarms with ids in `(after, last]`."""
    rows = database.read(
        "SELECT id, alarm FROM alarms WHERE model = ? AND id > ? AND id <= ? AND stream = COALESCE(?, stream)"
        f" ORDER BY id {'DESC' if newest_first else 'ASC'} LIMIT ?",
        (model, after, last, stream, limit),
    )
    return [(number, alarm.encode()) for number, alarm in rows]


def read_history(database: Database, model: int) -> list[HistoryPoint]:
    rows = database.read("SELECT point FROM history WHERE model = ? ORDER BY id", (model,))
    return [json.loads(point) for (point,) in rows]
