"""What one command writes, and how the changes of many commands become a few statements."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from service.store.database import Row, Statement
from service.store.schema import JOURNAL, Table
from stream_fmm import archive

_ROWS_PER_STATEMENT = 256

_upsert = lru_cache(maxsize=512)(Table.upsert)


class Change:
    """Writes to one model that reach the disk together or not at all.

    In a commit, all rows are written before any removal runs. So a removal must name only rows that are
    never written again, or else the next writer of those rows must wait for the commit.
    """

    __slots__ = ("entries", "model", "removals", "rows")

    def __init__(self, model: int) -> None:
        self.model = model
        self.rows: list[tuple[Table, Row]] = []
        self.entries: list[tuple[int, list[Any]]] = []
        self.removals: list[Statement] = []

    def __bool__(self) -> bool:
        return bool(self.rows or self.entries or self.removals)

    def put(self, table: Table, *values: Any) -> None:
        """Insert or replace a row, given every column after `model`."""
        self.rows.append((table, (self.model, *values)))

    def log(self, book: int, entry: list[Any]) -> None:
        """Add to one of the model's journals. An entry starts with its sequence number."""
        self.entries.append((book, entry))

    def remove(self, table: Table, condition: str = "TRUE", *parameters: Any) -> None:
        sql = f"DELETE FROM {table.name} WHERE model = ? AND {condition}"
        self.removals.append((sql, (self.model, *parameters)))


def statements(changes: Iterable[Change]) -> list[Statement]:
    """Each statement costs the writing thread a wait for the interpreter lock, so there are few."""
    tables: defaultdict[Table, dict[Row, Row]] = defaultdict(dict)
    journals: defaultdict[tuple[int, int], list[list[Any]]] = defaultdict(list)
    removals: list[Statement] = []
    for change in changes:
        for table, row in change.rows:
            tables[table][row[: table.key]] = row
        for book, entry in change.entries:
            journals[change.model, book].append(entry)
        removals += change.removals
    for (model, book), entries in journals.items():
        key = (model, book, entries[-1][0])
        tables[JOURNAL][key] = (*key, archive.dumps({"entries": entries}))
    writes = [statement for table, rows in tables.items() for statement in _write(table, list(rows.values()))]
    return writes + removals


def _write(table: Table, rows: list[Row]) -> Iterable[Statement]:
    for first in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[first : first + _ROWS_PER_STATEMENT]
        yield _upsert(table, len(batch)), [value for row in batch for value in row]
