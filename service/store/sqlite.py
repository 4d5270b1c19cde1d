"""The embedded database: one SQLite file in a folder that one server holds."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from service.messages.errors import Damaged, StoreError
from service.store import schema, wal
from service.store.database import Row, Statement

FILE_NAME = "store.sqlite"

# Checking every page of a larger file would delay the start; its values are checksummed as they are read.
_FULL_CHECK_BYTES = 256 << 20
_CHECK = "PRAGMA quick_check(1)"

# A cached statement keeps a copy of the last values that it wrote, and those may be large.
_CACHED_STATEMENTS = 32

_WRITER_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = OFF",
    "cache_size = -32768",
    "wal_autocheckpoint = 1000",
    f"journal_size_limit = {64 << 20}",
)


class SQLiteDatabase:
    """Opens read-only, and stays so until the first write: a store that is refused is left untouched."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder.resolve() / FILE_NAME
        self._folder = _hold(folder)
        self._reading = threading.Lock()
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        try:
            if not self._path.exists():
                self._create()
            wal.check(self._path)
            self._check()
        except BaseException:
            self.close()
            raise

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            with self._reading:
                if self._reader is None:
                    self._reader = _connect(self._path, "mode=ro" if self._writer else self._untouched())
                return self._reader.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise _failure(error) from error

    def write(self, statements: Sequence[Statement]) -> None:
        try:
            _transact(self._writer or self._open_writer(), statements)
        except sqlite3.Error as error:
            raise _failure(error) from error

    def close(self) -> None:
        """The writer closes last, and so folds the write-ahead log into the file."""
        with self._reading:
            self._close_reader()
        if self._writer is not None:
            self._writer.close()
        os.close(self._folder)

    def _untouched(self) -> str:
        """A way to read that writes no byte, and so works on a full disk."""
        log = wal.log_of(self._path)
        if not log.exists() or not log.stat().st_size:
            return "immutable=1"
        if not wal.index_of(self._path).exists():
            wal.index_of(self._path).touch(0o644)
        return "mode=ro&readonly_shm=1"

    def _create(self) -> None:
        """Built under another name, so that a kill leaves either no store or a whole one."""
        if (log := wal.log_of(self._path)).exists():
            raise StoreError(f"it is damaged: {log.name} is there without {FILE_NAME}")
        draft = self._path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        try:
            with closing(_connect(draft, "mode=rwc")) as connection:
                connection.execute("PRAGMA page_size = 8192")
                connection.execute("PRAGMA journal_mode = MEMORY")
                _transact(connection, [*schema.create(), (f"PRAGMA user_version = {schema.VERSION}", ())])
                connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            raise _failure(error) from error
        draft.rename(self._path)
        os.fsync(self._folder)

    def _check(self) -> None:
        schema.check_version(self.read("PRAGMA user_version")[0][0])
        schema.check(self)
        if self._path.stat().st_size <= _FULL_CHECK_BYTES:
            _require_sound(self.read(_CHECK))

    def _open_writer(self) -> sqlite3.Connection:
        with self._reading:
            self._close_reader()
            writer = _connect(self._path, "mode=rw")
            try:
                for pragma in ("journal_mode = WAL", *_WRITER_PRAGMAS):
                    writer.execute(f"PRAGMA {pragma}")
            except sqlite3.Error:
                writer.close()
                raise
            self._writer = writer
        return writer

    def _close_reader(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None


def back_up(folder: Path, copy: Path) -> None:
    """Copy the store in `folder` as it is at one moment, whether or not a server writes to it."""
    path = folder.resolve() / FILE_NAME
    if not path.exists():
        raise StoreError(f"{folder} has no store: name the server's folder with --data-dir")
    held = None
    with suppress(StoreError):
        held = _hold(folder)
    try:
        if held is not None:  # a running server has checked its log already
            wal.check(path)
        with closing(_connect(path, "mode=ro")) as source, closing(_connect(copy, "mode=rwc")) as target:
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)  # in one step, which writes cannot send back to the start
            _require_sound(target.execute(_CHECK).fetchall())
    except sqlite3.Error as error:
        raise _failure(error) from error
    finally:
        if held is not None:
            os.close(held)


def _require_sound(verdicts: list[Row]) -> None:
    if verdicts != [("ok",)]:
        raise StoreError(f"it is damaged: {' '.join(verdicts[0][0].split())}")


def _hold(folder: Path) -> int:
    """Lock the folder itself. The system lets go of the lock however the process ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise StoreError(
            "it is in use by another server: stop that one, or choose another --data-dir"
        ) from None
    return descriptor


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=_CACHED_STATEMENTS,
    )


def _transact(connection: sqlite3.Connection, statements: Sequence[Statement]) -> None:
    try:
        connection.execute("BEGIN IMMEDIATE")
        for sql, parameters in statements:
            connection.execute(sql, parameters)
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _failure(error: sqlite3.Error) -> StoreError:
    damaged = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return Damaged(f"it is damaged: {error}") if damaged else StoreError(str(error))
