"""The two tables that a cluster adds to the store, and the fence that they put around each owner.

`pool` has the store's id and the number of owners. `owners` has a row for each slot in the pool. Every
transaction of an owner begins by signing that row with its epoch, which the row's constraint refuses once the
epoch has been raised. Raising it needs the same row's lock, so a write lands wholly before that or never.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from psycopg import Connection
from pydantic import SecretStr

from service.cluster.connections import connect, numbered, store_errors
from service.messages.errors import StoreError
from service.store import schema
from service.store.database import Row, Statement

_CREATION_LOCK = int.from_bytes(b"fmmstore")
_MIGRATION_LOCK = _CREATION_LOCK + 1
_TABLES = (
    "CREATE TABLE pool (store TEXT NOT NULL, size BIGINT NOT NULL)",
    "CREATE TABLE owners (slot BIGINT PRIMARY KEY, epoch BIGINT NOT NULL, signed BIGINT NOT NULL,"
    " commits BIGINT NOT NULL, CONSTRAINT fence CHECK (signed = epoch))",
)
_RAISE = "epoch = owners.epoch + 1, signed = owners.epoch + 1, commits = 0"


class Fenced(StoreError):
    """What this owner has in memory is no longer what the store holds. It must never write again."""


class Term(NamedTuple):
    """One owner's hold on a slot."""

    store: str
    slot: int
    epoch: int

    @property
    def session_name(self) -> str:
        return f"stream-fmm {self.store} owner {self.slot} epoch {self.epoch}"

    def signature(self, commits: int) -> Statement:
        return "UPDATE owners SET signed = ?, commits = ? WHERE slot = ?", (self.epoch, commits, self.slot)


def prepare_store(address: SecretStr) -> str:
    """Make the tables if the database has none, and return the store's id."""
    with store_errors(), connect(address) as connection, connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock($1)", (_CREATION_LOCK,))
        if connection.execute("SELECT to_regclass('store_format')").fetchall() == [(None,)]:
            _create(connection)
        [(version,)] = connection.execute("SELECT MAX(version) FROM store_format")
        schema.check_version(version)
        [(store,)] = connection.execute("SELECT store FROM pool")
        return str(store)


@contextmanager
def migrating(address: SecretStr) -> Iterator[None]:
    """Only one owner at a time may open a store of an older format. The others fail, and try again."""
    with store_errors(), connect(address) as connection:
        if connection.execute("SELECT pg_try_advisory_lock($1)", (_MIGRATION_LOCK,)).fetchall() != [(True,)]:
            raise StoreError("another owner is migrating the store")
        yield
        _store_uncompressed(connection)


def begin_term(connection: Connection[Row], slot: int, size: int) -> Term:
    """Raise the slot's epoch. A new size of pool moves models between slots, so it raises every epoch."""
    with connection.transaction():
        [(store, old_size)] = connection.execute("SELECT store, size FROM pool FOR UPDATE")
        for held in connection.execute("SELECT slot, epoch FROM owners").fetchall():
            if held[0] == slot or size != old_size:
                _end_sessions(connection, Term(store, *held))
        if size != old_size:
            connection.execute("UPDATE pool SET size = $1", (size,))
            connection.execute(f"UPDATE owners SET {_RAISE}")
        [(epoch,)] = connection.execute(
            f"INSERT INTO owners VALUES ($1, 1, 1, 0) ON CONFLICT (slot) DO UPDATE SET {_RAISE}"
            " RETURNING epoch",
            (slot,),
        )
    return Term(store, slot, epoch)


def take_over(connection: Connection[Row], term: Term) -> None:
    """Make this the term's only writing session. No commit of an earlier one can land afterwards."""
    _end_sessions(connection, term)
    connection.execute("SELECT set_config('application_name', $1, false)", (term.session_name,))
    connection.execute("SELECT FROM owners WHERE slot = $1 FOR UPDATE", (term.slot,))


def confirm(connection: Connection[Row], term: Term, commits: int) -> None:
    """Raise `Fenced` if the term is over, or if the database has gone back to before its last commit."""
    query = "SELECT 1 FROM owners WHERE slot = $1 AND epoch = $2 AND commits >= $3"
    if not connection.execute(query, (term.slot, term.epoch, commits)).fetchall():
        raise Fenced(f"owner {term.slot} was replaced, or the database was restored to an earlier state")


def _end_sessions(connection: Connection[Row], term: Term) -> None:
    """An owner that froze in the middle of a write would otherwise hold its row's lock for good."""
    connection.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = $1",
        (term.session_name,),
    )


def _create(connection: Connection[Row]) -> None:
    for sql, parameters in schema.create():
        connection.execute(numbered(sql), parameters)
    for sql in _TABLES:
        connection.execute(sql)
    connection.execute("INSERT INTO pool VALUES ($1, 0)", (secrets.token_hex(6),))
    _store_uncompressed(connection)


def _store_uncompressed(connection: Connection[Row]) -> None:
    """Measurements hardly compress, and trying would take most of a commit's time."""
    for table in schema.TABLES:
        if "data" in table.columns:
            connection.execute(f"ALTER TABLE {table.name} ALTER data SET STORAGE EXTERNAL")
