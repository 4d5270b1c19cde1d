"""What one command writes, and how the changes of many commands become a few statements."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import batched
from typing import Any

from service.store.database import Row, Statement
from service.store.tables import BYTES, INTEGER, Table, table
from stream_fmm import archive

JOURNAL = table("journal", 3, part=INTEGER, sequence=INTEGER, data=BYTES)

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
        self.rows.append((table, values))

    def put_large(self, table: Table, *values: Any) -> None:
        """The same, with the checksum made now. That lets go of the interpreter lock, which would cost the
        committing thread a wait for each row."""
        self.rows.append((table, (*values, table.checksum((self.model, *values)))))

    def log(self, part: int, entry: list[Any]) -> None:
        """Add to one of the model's journals. An entry starts with its sequence number."""
        self.entries.append((part, entry))

    def remove(self, table: Table, condition: str = "TRUE", *parameters: Any) -> None:
        sql = f"DELETE FROM {table.name} WHERE model = ? AND {condition}"
        self.removals.append((sql, (self.model, *parameters)))

    def remove_each(self, table: Table, column: str, values: Sequence[int]) -> None:
        """`column` may begin with other conditions."""
        for batch in batched(values, _ROWS_PER_STATEMENT, strict=False):
            self.remove(table, f"{column} IN ({', '.join('?' * len(batch))})", *batch)


def statements(changes: Iterable[Change]) -> list[Statement]:
    """Each statement costs the writing thread a wait for the interpreter lock, so there are few."""
    tables: defaultdict[Table, dict[Row, Row]] = defaultdict(dict)
    journals: defaultdict[tuple[int, int], list[list[Any]]] = defaultdict(list)
    removals: list[Statement] = []
    for change in changes:
        for own, values in change.rows:
            row = (change.model, *values)
            tables[own][row[: own.key]] = row
        for part, entry in change.entries:
            journals[change.model, part].append(entry)
        removals += change.removals
    for (model, part), entries in journals.items():
        key = (model, part, entries[-1][0])
        tables[JOURNAL][key] = (*key, archive.dumps({"entries": entries}))
    writes: list[Statement] = []
    for own, rows in tables.items():
        for batch in batched(rows.values(), _ROWS_PER_STATEMENT, strict=False):
            parameters = [value for row in batch for value in own.sealed(row)]
            writes.append((_upsert(own, len(batch)), parameters))
    return writes + removals
