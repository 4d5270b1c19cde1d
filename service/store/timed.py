"""What the tables of samples and of windows share: each row covers a stretch of one stream's time.

Rows are only ever appended, and may overlap. A row's `scale` is the class of its length, which bounds how
early a row that reaches a given time can begin, so that a search reads few others. `grid` counts the model's
rebuilds, and `size` is the room that the row takes on disk.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from service.messages.errors import Damaged
from service.store.changes import Change
from service.store.database import Row
from service.store.tables import Reader, Table

_LONGEST = (16.0, 1024.0, 65536.0, math.inf)
_FIRST_SLICE_BYTES, _SLICE_BYTES = 64 << 10, 2 << 20
_SLICE_ROWS = 512
_READ_ROWS = 256

_PAGE_BYTES = 8192
_PAGE_ROOM = _PAGE_BYTES - 40
_SMALLEST_PART = 1004
"""Of a row that overflows, at least this much stays in its page."""
_KEY_BYTES = 80
_INDEX_BYTES = 112


def put(change: Change, table: Table, position: int, key: tuple[int, int], times: Row, *contents: Any) -> int:
    """`key` is the stream and grid, and `times` the earliest, latest and arrival. Returns the next position."""
    size = footprint(sum([len(content) for content in contents if type(content) is bytes]))
    change.put_large(
        table, position, *key, bisect_left(_LONGEST, times[1] - times[0]), size, *times, *contents
    )
    return position + size


def footprint(length: int) -> int:
    """SQLite fills a page only with whole rows, so one of 5 kB takes all 8. PostgreSQL wastes less."""
    length += _KEY_BYTES
    pages, rest = divmod(length - _SMALLEST_PART, _PAGE_BYTES - 4) if length > _PAGE_ROOM else (0, 0)
    part = _SMALLEST_PART + rest if length > _PAGE_ROOM else length
    if part > _PAGE_ROOM:
        pages, part = pages + 1, _SMALLEST_PART
    return pages * _PAGE_BYTES + _PAGE_BYTES // (_PAGE_ROOM // part) + _INDEX_BYTES


@dataclass(frozen=True)
class Track:
    """One stream's rows in one table. Bounds are inclusive."""

    reader: Reader
    table: Table
    stream: int
    grid: int = 0

    def find(self, columns: str, low: float, high: float) -> list[Row]:
        """The position, and these columns unchecked, of the rows that touch a range, in order of arrival."""
        clause = "stream = ? AND grid = ? AND scale = ? AND earliest >= ? AND earliest <= ? AND latest >= ?"
        rows: list[Row] = []
        for scale, longest in enumerate(_LONGEST):
            first = low - longest if longest < math.inf else -math.inf
            keys = (self.stream, self.grid, scale, first, high, low)
            rows += self.reader.query(f"position, {columns}", self.table, clause, *keys)
        return sorted(rows)

    def rows(self, low: float, high: float) -> Iterator[Row]:
        """The sound rows that touch a range, in order of arrival."""
        return self.fetch(self.find("size", low, high))

    def fetch(self, sizes: list[Row]) -> Iterator[Row]:
        """Rows by their positions and sizes, a few at a time, so that other readers get their turn."""
        positions, total = [], 0
        for number, (position, size) in enumerate(sizes, 1):
            positions.append(position)
            total += size
            if total > _SLICE_BYTES or len(positions) == _READ_ROWS or number == len(sizes):
                yield from self._select(positions)
                positions, total = [], 0

    def slices(self, low: float, high: float, backwards: bool = False) -> Iterator[tuple[float, float]]:
        """Cut a range into parts that fit in memory. They start small, as most searches are short."""
        room = _FIRST_SLICE_BYTES
        while (cut := self._cut(low, high, room, backwards)) is not None:
            before = math.nextafter(cut, -math.inf)
            yield (cut, high) if backwards else (low, before)
            low, high = (low, before) if backwards else (cut, high)
            room = min(2 * room, _SLICE_BYTES)
        yield low, high

    def _select(self, positions: list[int]) -> list[Row]:
        """A damaged page fails the whole query, so the rows are then tried one by one."""
        clause = f"position IN ({', '.join('?' * len(positions))}) ORDER BY position"
        try:
            return self.reader.select(self.table, clause, *positions)
        except Damaged:
            return [row for own in positions for row in self._select([own])] if len(positions) > 1 else []

    def _cut(self, low: float, high: float, room: int, backwards: bool) -> float | None:
        clause = (
            "stream = ? AND grid = ? AND scale = ? AND earliest > ? AND earliest <= ?"
            f" ORDER BY earliest {'DESC' if backwards else 'ASC'} LIMIT {_SLICE_ROWS}"
        )
        starts: list[Row] = []
        for scale in range(len(_LONGEST)):
            starts += self.reader.query(
                "earliest, size", self.table, clause, self.stream, self.grid, scale, low, high
            )
        for number, (earliest, size) in enumerate(sorted(starts, reverse=backwards), 1):
            if (room := room - size) < 0 or number == _SLICE_ROWS:
                return float(earliest)
        return None
