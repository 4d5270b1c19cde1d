"""The shared database, as one owner sees it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from psycopg import Connection
from psycopg.errors import CheckViolation
from pydantic import SecretStr

from service.cluster import epochs
from service.cluster.connections import connect, numbered, store_errors
from service.store.database import Row, Statement

_READERS = 4


class PostgresDatabase:
    """A `Database` that begins a new term for its slot, and can write only for as long as that lasts."""

    def __init__(self, address: SecretStr, slot: int, pool_size: int) -> None:
        self._address = address
        self._commits = 0
        self._writing = threading.Lock()
        self._writer: Connection[Row] | None = None
        self._reading = threading.Semaphore(_READERS)
        self._idle_readers: list[Connection[Row]] = []
        self._idle_lock = threading.Lock()
        with store_errors(), connect(address) as connection:
            self.term = epochs.begin_term(connection, slot, pool_size)

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        # A write that lost its connection may yet be committed. That is settled before anything is read.
        if self._writer is None:
            self.confirm()
        with store_errors(), self._reader() as connection:
            return list(connection.execute(numbered(sql), parameters, binary=True).fetchall())

    def write(self, statements: Sequence[Statement]) -> None:
        """The whole transaction takes one round trip."""
        with store_errors(), self._sole_writer() as connection:
            signature = self.term.signature(self._commits + 1)
            try:
                with connection.pipeline():
                    for sql, parameters in (("BEGIN", ()), signature, *statements, ("COMMIT", ())):
                        connection.execute(numbered(sql), parameters)
            except CheckViolation:
                raise epochs.Fenced(f"owner {self.term.slot} was replaced") from None
            self._commits += 1

    def confirm(self) -> None:
        """Return once the database has shown that the term goes on. A write that is stuck holds this up."""
        with store_errors(), self._sole_writer() as connection:
            epochs.confirm(connection, self.term, self._commits)

    def close(self) -> None:
        with self._writing:
            if self._writer is not None:
                self._writer.close()
            self._close_readers()

    @contextmanager
    def _sole_writer(self) -> Iterator[Connection[Row]]:
        """After any failure the connections are dropped, and the next use starts afresh."""
        with self._writing:
            connection = self._writer or connect(self._address)
            try:
                if self._writer is None:
                    epochs.take_over(connection, self.term)
                    epochs.confirm(connection, self.term, self._commits)
                    self._writer = connection
                yield connection
            except BaseException:
                self._writer = None
                connection.close()
                self._close_readers()
                raise

    @contextmanager
    def _reader(self) -> Iterator[Connection[Row]]:
        with self._reading:
            with self._idle_lock:
                idle = self._idle_readers.pop() if self._idle_readers else None
            connection = idle or connect(self._address)
            try:
                yield connection
            except BaseException:
                connection.close()
                self._close_readers()
                raise
            with self._idle_lock:
                self._idle_readers.append(connection)

    def _close_readers(self) -> None:
        with self._idle_lock:
            while self._idle_readers:
                self._idle_readers.pop().close()
