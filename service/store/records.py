"""The small tables that grow: replies to keys, and the points of a model's history."""

import time

from pydantic_core import from_json, to_json

from service.store import timed
from service.store.changes import Change
from service.store.database import Row
from service.store.schema import HISTORY, REPLIES, Counters
from service.store.tables import Reader

HISTORY_POINTS = 2_000

_LARGEST_TRIM = 1 << 20


def trim_is_due(before: int, after: int, kept: int) -> bool:
    """True whenever a counter that is past its limit has grown by about another 64th of that limit."""
    step = min(kept // 64 + 1, _LARGEST_TRIM)
    return after > kept and before // step != after // step


def add_reply(
    change: Change, counters: Counters, key: bytes, request: bytes, reply: bytes, kept: int
) -> None:
    """The oldest replies leave, a few at a time, once all take more than `kept` bytes."""
    position = counters.reply_position
    change.put(REPLIES, key, request, position, time.time(), reply)
    counters.reply_position += timed.footprint(len(key) + len(request) + len(reply))
    if trim_is_due(position, counters.reply_position, kept):
        change.remove(REPLIES, "position < ?", min(position, counters.reply_position - kept))


def find_reply(reader: Reader, key: bytes) -> tuple[bytes, bytes] | None:
    """The digest of the request that first carried a key, and the reply that it got."""
    rows = reader.select(REPLIES, "key_digest = ?", key, strict=True)
    return (rows[0][1], rows[0][-1]) if rows else None


def last_old_reply(reader: Reader, cutoff: float, most: int) -> int | None:
    """The position of the last, among the oldest `most` replies, that arrived before `cutoff`."""
    rows: list[Row] = reader.query("position, arrived", REPLIES, "TRUE ORDER BY position LIMIT ?", most)
    return max((position for position, arrived in rows if arrived < cutoff), default=None)


def add_history(change: Change, counters: Counters, point: object) -> None:
    number = counters.history_point = counters.history_point + 1
    change.put(HISTORY, number, to_json(point))
    if trim_is_due(number - 1, number, HISTORY_POINTS):
        change.remove(HISTORY, "id <= ?", number - HISTORY_POINTS)


def read_history(reader: Reader) -> list[dict[str, float]]:
    return [from_json(point) for _, point in reader.select(HISTORY, "TRUE ORDER BY id")]
