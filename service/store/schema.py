"""The tables of format 2. docs/storage.md says what each holds."""

from dataclasses import dataclass

from service.messages.errors import StoreError
from service.store import alarms, receipts
from service.store.changes import JOURNAL
from service.store.database import Database, Statement
from service.store.tables import BYTES, INTEGER, REAL, Table, table

VERSION = 2


@dataclass(slots=True)
class Counters:
    """Stored in a model's row of `models` with every change.

    `sequence` numbers journal entries and snapshots. A `position` is the number of bytes of disk
    that the model has written to a table. The other numbers are the last that were given out.
    A `deleted` model's rows wait to be removed.
    """

    deleted: int = 0
    sequence: int = 0
    model_snapshot: int = 0
    sample_position: int = 0
    window_position: int = 0
    reply_position: int = 0
    grids: int = 0
    streams: int = 0
    labels: int = 0
    messages: int = 0
    alarm: int = 0
    history_point: int = 0


def _timed(name: str, **contents: str) -> Table:
    """See `service.store.timed`."""
    keys = dict.fromkeys(("position", "stream", "grid", "scale", "size"), INTEGER)
    times = dict.fromkeys(("earliest", "latest", "arrived"), REAL)
    return table(name, 2, "model, stream, grid, scale, earliest, latest", **keys, **times, **contents)


MODELS = table("models", 1, name=BYTES, **dict.fromkeys(Counters.__slots__, INTEGER))

# The state in memory: a snapshot of each part, and a journal of what has happened to it since.
SNAPSHOTS = table("snapshots", 3, sequence=INTEGER, piece=INTEGER, data=BYTES)
FITS = table("fits", 1, data=BYTES)
STREAMS = table("streams", 2, stream=INTEGER, sequence=INTEGER, data=BYTES)

LABELS = table("labels", 2, id=INTEGER, data=BYTES)
SAMPLES = _timed("samples", data=BYTES)
WINDOWS = _timed("windows", live=INTEGER, ends=BYTES, data=BYTES)
LAYOUTS = table("layouts", 2, id=INTEGER, data=BYTES)
RULES = table("rules", 2, id=INTEGER, data=BYTES)

# Retention: how far it has got in each timed table, the rows that labels hold, and the time that has gone.
PASSED = table("passed", 2, kind=INTEGER, position=INTEGER)
HELD = table("held", 4, label=INTEGER, kind=INTEGER, position=INTEGER, size=INTEGER)
HELD_BYTES = table("held_bytes", 2, label=INTEGER, bytes=INTEGER)
EXPIRED = table("expired", 3, kind=INTEGER, stream=INTEGER, earliest=REAL, latest=REAL)

HISTORY = table("history", 2, id=INTEGER, point=BYTES)
REPLIES = table(
    "replies",
    2,
    "model, position",
    key_digest=BYTES,
    request_digest=BYTES,
    position=INTEGER,
    arrived=REAL,
    reply=BYTES,
)

TABLES: tuple[Table, ...] = (
    *(MODELS, SNAPSHOTS, FITS, STREAMS, JOURNAL, LABELS, SAMPLES, WINDOWS, LAYOUTS, RULES),
    *(PASSED, HELD, HELD_BYTES, EXPIRED, HISTORY, REPLIES, *alarms.TABLES, *receipts.TABLES),
)


def create() -> list[Statement]:
    """The statements that turn an empty database into an empty store."""
    version: list[Statement] = [
        (f"CREATE TABLE store_format (version {INTEGER})", ()),
        ("INSERT INTO store_format VALUES (?)", (VERSION,)),
    ]
    return version + [statement for each in TABLES for statement in each.create()]


def stored_version(database: Database) -> int:
    [(version,)] = database.read("SELECT MAX(version) FROM store_format")
    check_version(version)
    return int(version)


def check(database: Database) -> None:
    """Refuse a store that this release can neither read nor migrate."""
    if stored_version(database) == VERSION:
        for each in TABLES:
            database.read(f"SELECT {', '.join(each.columns)} FROM {each.name} LIMIT 1")


def check_version(version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise StoreError(
            f"it has the newer format {version} and this release reads {VERSION}: upgrade stream-fmm"
        )
    if version not in range(1, VERSION + 1):
        raise StoreError("it is damaged, or is not a stream-fmm store")
