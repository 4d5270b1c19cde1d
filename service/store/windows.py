"""Reading stored windows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from service.store.chunks import Chunk
from service.store.database import Database, Row
from service.store.schema import EXAMPLES, WINDOWS, Table

_LARGEST_PAGE = 256


@dataclass(frozen=True)
class StoredWindows:
    """One stream's windows. The bounds of a search are on windows' ends; a chunk may reach past them."""

    database: Database
    model: int
    stream: int

    def chunks(self, first_end: float, last_end: float) -> Iterator[Chunk]:
        """Those within retention, oldest first."""
        for _, chunk_first_end, data in self._scan(WINDOWS, "first_end", first_end):
            if chunk_first_end > last_end:
                return
            yield Chunk.from_bytes(data)

    def chunks_backwards(self, last_end: float) -> Iterator[Chunk]:
        """Those within retention, newest first."""
        [(straddling,)] = self.database.read(
            "SELECT MIN(last_end) FROM windows WHERE model = ? AND stream = ? AND last_end >= ?",
            (self.model, self.stream, last_end),
        )
        for _, _, data in self._scan(
            WINDOWS, "first_end", last_end if straddling is None else straddling, True
        ):
            yield Chunk.from_bytes(data)

    def examples(self, first_end: float, last_end: float, known: set[float]) -> Iterator[Chunk]:
        """The labelled windows, which outlive retention, except those whose ends are `known`."""
        for end, _, data in self._scan(EXAMPLES, "last_end", first_end):
            if end > last_end:
                return
            if end not in known:
                yield Chunk.from_bytes(data)

    def any_expired(self, first_end: float, last_end: float) -> bool:
        return bool(
            self.database.read(
                "SELECT 1 FROM expired WHERE model = ? AND stream = ? AND last_end >= ? AND first_end <= ?",
                (self.model, self.stream, first_end, last_end),
            )
        )

    def _scan(self, table: Table, first_end: str, bound: float, backwards: bool = False) -> Iterator[Row]:
        """Pages start small, as most searches are short, and never so large as to hold up other readers."""
        comparison, order, onwards = ("<=", "DESC", -math.inf) if backwards else (">=", "ASC", math.inf)
        sql = (
            f"SELECT last_end, {first_end}, data FROM {table.name}"
            f" WHERE model = ? AND stream = ? AND last_end {comparison} ? ORDER BY last_end {order} LIMIT ?"
        )
        page = 4
        while True:
            rows = self.database.read(sql, (self.model, self.stream, bound, page))
            yield from rows
            if len(rows) < page:
                return
            bound, page = math.nextafter(rows[-1][0], onwards), min(2 * page, _LARGEST_PAGE)


def arrived_between(
    database: Database, model: int, stream: int | None, first: int, last: int
) -> list[tuple[int, Chunk]]:
    """Each chunk at a position in `[first, last)` with its stream, in the order that they were made."""
    rows = database.read(
        "SELECT stream, data FROM windows WHERE model = ? AND position >= ? AND position < ?"
        " AND stream = COALESCE(?, stream) ORDER BY position",
        (model, first, last, stream),
    )
    return [(number, Chunk.from_bytes(data)) for number, data in rows]
