"""The tables. A `data` column is checksummed: a `Chunk` for windows, and otherwise a `stream_fmm.archive`."""

from dataclasses import dataclass
from functools import cached_property

from service.messages.errors import StoreError
from service.store.database import Database, Statement

VERSION = 1

_INTEGER = "BIGINT"
_REAL = "DOUBLE PRECISION"
_BYTES = "BYTEA"
_JSON = "TEXT"


@dataclass(frozen=True, eq=False)
class Table:
    """Columns in order, of which the first `key` are the primary key."""

    name: str
    key: int
    columns: dict[str, str]
    index: str | None = None

    @cached_property
    def _key_names(self) -> str:
        return ", ".join(list(self.columns)[: self.key])

    def create(self) -> list[Statement]:
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        statements = [f"CREATE TABLE {self.name} ({columns}, PRIMARY KEY ({self._key_names}))"]
        if self.index:
            statements.append(f"CREATE INDEX {self.name}_index ON {self.name} ({self.index})")
        return [(sql, ()) for sql in statements]

    def upsert(self, rows: int) -> str:
        """SQL that inserts that many rows, or replaces those whose key exists."""
        values = ", ".join([f"({', '.join('?' * len(self.columns))})"] * rows)
        updates = ", ".join(f"{name} = excluded.{name}" for name in list(self.columns)[self.key :])
        return (
            f"INSERT INTO {self.name} VALUES {values} ON CONFLICT ({self._key_names}) DO UPDATE SET {updates}"
        )


@dataclass(slots=True)
class Ledger:
    """A model's counters, stored in its row of `models` with every change. None ever goes back."""

    sequence: int = 0
    learner_snapshot: int = 0
    window_position: int = 0
    reply_position: int = 0
    label: int = 0
    example: int = 0
    alarm: int = 0
    history_point: int = 0


def _table(name: str, key: int, index: str | None = None, /, **columns: str) -> Table:
    return Table(name, key, {"model": _INTEGER} | columns, index)


MODELS = _table("models", 1, name=_BYTES, **dict.fromkeys(Ledger.__slots__, _INTEGER))

# The state in memory: a snapshot of each part, and a journal of what has been done to it since.
LEARNERS = _table("learners", 3, sequence=_INTEGER, piece=_INTEGER, data=_BYTES)
STREAMS = _table("streams", 2, stream=_INTEGER, sequence=_INTEGER, data=_BYTES)
JOURNAL = _table("journal", 3, book=_INTEGER, sequence=_INTEGER, data=_BYTES)

# A `position` is the number of bytes that the model had written to the table before the row.
WINDOWS = _table(
    "windows",
    2,
    "model, stream, last_end",
    position=_INTEGER,
    stream=_INTEGER,
    first_end=_REAL,
    last_end=_REAL,
    arrived=_REAL,
    data=_BYTES,
)
EXPIRED = _table("expired", 2, stream=_INTEGER, first_end=_REAL, last_end=_REAL)
EXAMPLES = _table(
    "examples",
    3,
    "model, label, number",
    stream=_INTEGER,
    last_end=_REAL,
    label=_JSON,
    number=_INTEGER,
    data=_BYTES,
)
LABELS = _table(
    "labels",
    2,
    "model, stream, until",
    id=_INTEGER,
    stream=_INTEGER,
    start=_REAL,
    sent_end=_REAL,
    label=_JSON,
    until=_REAL,
)
ALARMS = _table("alarms", 2, id=_INTEGER, stream=_INTEGER, alarm=_JSON)
HISTORY = _table("history", 2, id=_INTEGER, point=_JSON)
REPLIES = _table(
    "replies",
    2,
    "model, position",
    key_digest=_BYTES,
    request_digest=_BYTES,
    position=_INTEGER,
    arrived=_REAL,
    reply=_BYTES,
)

TABLES = (MODELS, LEARNERS, STREAMS, JOURNAL, WINDOWS, EXPIRED, EXAMPLES, LABELS, ALARMS, HISTORY, REPLIES)


def create() -> list[Statement]:
    """The statements that turn an empty database into an empty store."""
    version: list[Statement] = [
        (f"CREATE TABLE store_format (version {_INTEGER})", ()),
        ("INSERT INTO store_format VALUES (?)", (VERSION,)),
    ]
    return version + [statement for table in TABLES for statement in table.create()]


def check(database: Database) -> None:
    """Refuse a store that this release cannot read."""
    [(version,)] = database.read("SELECT MAX(version) FROM store_format")
    check_version(version)
    for table in TABLES:
        database.read(f"SELECT {', '.join(table.columns)} FROM {table.name} LIMIT 1")


def check_version(version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise StoreError(
            f"it has the newer format {version} and this release reads {VERSION}: upgrade stream-fmm"
        )
    if version != VERSION:
        raise StoreError("it is damaged, or is not a stream-fmm store")
