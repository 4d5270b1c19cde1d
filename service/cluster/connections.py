"""Connecting to PostgreSQL, and wording its failures so that they hold no password."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8BinaryDumper
from pydantic import SecretStr

from service.messages.errors import StoreError
from service.store.database import Row
from stream_fmm.errors import InputError

# A server that vanishes without a word is noticed in about ten seconds. The address may override these.
_DEFAULTS = {
    "application_name": "stream-fmm",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "keepalives_count": 5,
    "tcp_user_timeout": 10_000,
}

# Whatever the server's defaults, a commit is synced, and a client that is frozen lets go of its locks.
_SESSION = (
    "SET synchronous_commit = on; SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s'"
)


def connect(address: SecretStr) -> psycopg.Connection[Row]:
    """A connection that takes `$1` placeholders, and commits each statement unless told otherwise."""
    connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **parameters(address))
    # One width for all integers, or else each mix of widths would be prepared as another statement.
    connection.adapters.register_dumper(int, Int8BinaryDumper)
    try:
        connection.execute(_SESSION)
    except BaseException:
        connection.close()
        raise
    return connection


@lru_cache(maxsize=1_024)
def numbered(sql: str) -> str:
    """The store's SQL, with `$1`, `$2` and so on for its question marks."""
    first, *rest = sql.split("?")
    return first + "".join(f"${number}{text}" for number, text in enumerate(rest, 1))


@contextmanager
def store_errors() -> Iterator[None]:
    """Later lines of PostgreSQL's message are left out, as they may quote rows."""
    try:
        yield
    except psycopg.Error as error:
        raise StoreError("PostgreSQL: " + str(error).partition("\n")[0]) from None


def parameters(address: SecretStr) -> dict[str, Any]:
    """A misread address is never quoted, because pieces of its password may be anywhere in it."""
    misread = InputError(
        "database: write it as postgresql://user:password@host:5432/name, "
        "with any @, /, % or space in the password percent-encoded"
    )
    try:
        given = conninfo_to_dict(address.get_secret_value())
    except psycopg.Error:
        raise misread from None
    if any("@" in str(given.get(part, "")) for part in ("host", "port", "dbname")):
        raise misread
    return {**_DEFAULTS, **given}
