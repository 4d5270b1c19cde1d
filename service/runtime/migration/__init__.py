"""Upgrading a store of format 1.

The new tables are built beside the old ones, under other names, and one transaction then swaps them. Until that
commits, the store is still a whole one of format 1, so a kill or a full disk costs only the work done so far.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from service.messages.errors import StoreError
from service.runtime.migration.copying import Copy
from service.settings import Settings
from service.store import format1, schema
from service.store.database import Database, Row, Statement
from service.store.sqlite import SQLiteDatabase

_log = logging.getLogger(__name__)

_NAMES = [table.name for table in schema.TABLES]
_TABLE = re.compile(rf"\b(FROM|INTO|TABLE|ON) ({'|'.join(_NAMES)})\b")
_DROP_DRAFTS: list[Statement] = [(f"DROP TABLE IF EXISTS new_{name}", ()) for name in _NAMES]


class _Draft:
    """The same database, where each table's name leads to its draft."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._database.read(_TABLE.sub(r"\1 new_\2", sql), parameters)

    def write(self, statements: Sequence[Statement]) -> None:
        self._database.write([(_TABLE.sub(r"\1 new_\2", sql), values) for sql, values in statements])

    def close(self) -> None:
        pass


def migrate(database: Database, settings: Settings) -> None:
    draft = _Draft(database)
    try:
        database.write(_DROP_DRAFTS)
        draft.write([statement for table in schema.TABLES for statement in table.create()])
        for old in format1.models(database):
            _log.info("Upgrading model %r to format %d", old.name, schema.VERSION)
            Copy(old, draft, settings).run()
        swap = [f"DROP TABLE {name}" for name in format1.TABLES]
        swap += [f"ALTER TABLE new_{name} RENAME TO {name}" for name in _NAMES]
        swap.append(f"UPDATE store_format SET version = {schema.VERSION}")
        if isinstance(database, SQLiteDatabase):
            swap.append(f"PRAGMA user_version = {schema.VERSION}")
        database.write([(sql, ()) for sql in swap])
    except (StoreError, ValueError, LookupError, TypeError) as error:
        with suppress(StoreError):
            database.write(_DROP_DRAFTS)
        raise StoreError(
            f"it could not be upgraded ({error}), which needs about as much free disk as the store takes. "
            "It still has format 1"
        ) from error
