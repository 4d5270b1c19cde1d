"""Tables whose every row has a checksum, and reading them."""

import logging
import struct
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from zlib import crc32

from service.messages.errors import Damaged, StoreError
from service.store.database import Database, Row, Statement

_log = logging.getLogger(__name__)

INTEGER = "BIGINT"
REAL = "DOUBLE PRECISION"
BYTES = "BYTEA"
"""Text and JSON are stored as bytes too, since damaged text could not even be fetched."""


@dataclass(frozen=True, eq=False)
class Table:
    """Columns in order, of which the first `key` are the primary key. The checksum comes after them."""

    name: str
    key: int
    columns: dict[str, str]
    index: str | None = None

    def create(self) -> list[Statement]:
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        statements = [
            f"CREATE TABLE {self.name} ({columns}, checksum {INTEGER}, PRIMARY KEY ({self._key_names}))"
        ]
        if self.index:
            statements.append(f"CREATE INDEX {self.name}_by ON {self.name} ({self.index})")
        return [(sql, ()) for sql in statements]

    def upsert(self, rows: int) -> str:
        """SQL that inserts that many rows with their checksums, or replaces those whose key exists."""
        names = [*self.columns, "checksum"]
        values = ", ".join([f"({', '.join('?' * len(names))})"] * rows)
        updates = ", ".join(f"{name} = excluded.{name}" for name in names[self.key :])
        return (
            f"INSERT INTO {self.name} VALUES {values} ON CONFLICT ({self._key_names}) DO UPDATE SET {updates}"
        )

    def checksum(self, row: Row) -> int:
        numbers, blobs, layout = self._parts
        # `or` also settles the sign of a zero, which a database need not keep.
        checksum = crc32(layout.pack(*[row[column] or 0 for column in numbers]))
        for column in blobs:
            checksum = crc32(row[column] or b"", checksum)
        return checksum

    def sealed(self, row: Row) -> Row:
        """With its checksum, unless it has that."""
        return row if len(row) > len(self.columns) else (*row, self.checksum(row))

    def is_sound(self, row: Row) -> bool:
        try:
            return bool(self.checksum(row) == row[-1])
        except struct.error, TypeError:
            return False

    @cached_property
    def _key_names(self) -> str:
        return ", ".join(list(self.columns)[: self.key])

    @cached_property
    def _parts(self) -> tuple[list[int], list[int], struct.Struct]:
        kinds = list(self.columns.values())
        numbers = [column for column, kind in enumerate(kinds) if kind != BYTES]
        blobs = [column for column, kind in enumerate(kinds) if kind == BYTES]
        return numbers, blobs, struct.Struct("<" + "".join("qd"[kinds[column] == REAL] for column in numbers))


def table(name: str, key: int, index: str | None = None, /, **columns: str) -> Table:
    """A table whose first column, which counts towards `key`, is `model`."""
    return Table(name, key, {"model": INTEGER} | columns, index)


@dataclass(eq=False)
class Reader:
    """Reads one model's rows, on any thread. `damaged` has the table and key of each bad row that it met."""

    database: Database
    model: int
    name: str
    damaged: set[tuple[str, Row]] = field(default_factory=set)

    def select(self, table: Table, clause: str = "TRUE", *parameters: Any, strict: bool = False) -> list[Row]:
        """Each row's columns after `model`. The clause is a condition, and may go on to order and limit.

        A damaged row is logged and left out; with `strict`, it is an error.
        """
        sound = []
        for row in self.query(f"{', '.join(table.columns)}, checksum", table, clause, *parameters):
            if table.is_sound(row):
                sound.append(row[1:-1])
            elif strict:
                raise StoreError(f"model {self.name!r} cannot be read: its table `{table.name}` is damaged")
            else:
                self.report(table, row[1 : table.key])
        return sound

    def query(self, expressions: str, table: Table, clause: str = "TRUE", *parameters: Any) -> list[Row]:
        """Unchecked: for counts, and for finding the rows to select."""
        sql = f"SELECT {expressions} FROM {table.name} WHERE model = ? AND {clause}"
        try:
            return self.database.read(sql, (self.model, *parameters))
        except Damaged:
            self.report(table, ())
            raise

    def report(self, table: Table, key: Row) -> None:
        if (table.name, key) not in self.damaged:
            self.damaged.add((table.name, key))
            _log.error("Model %r: row %r of `%s` is damaged, and is left out", self.name, key, table.name)
