"""Reading a store of format 1. Its tables had no checksums, and each model had one learner for windows and rows."""

import json
import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from service.store.database import Database, Row
from stream_fmm import archive
from stream_fmm.arrays import Floats

_log = logging.getLogger(__name__)

TABLES = (
    *("models", "learners", "streams", "journal", "windows", "expired"),
    *("examples", "labels", "alarms", "history", "replies"),
)
LEARNER_JOURNAL, STREAM_JOURNAL = range(2)

_CHUNK = struct.Struct("<IIIII")
_PAGE = 256


class Chunk(NamedTuple):
    """Neighbouring windows. A row of `bands` has each sensor's low and then each one's high, or nothing."""

    layout: int
    features: Floats
    bands: Floats
    predictions: list[Any]


@dataclass(frozen=True)
class OldModel:
    """A row of `models`, and the reading of that model's other rows."""

    database: Database
    id: int
    name: str
    snapshot: int
    last_label: int
    last_alarm: int
    last_point: int

    def read(self, columns: str, table: str, clause: str = "TRUE", *parameters: Any) -> list[Row]:
        return self.database.read(
            f"SELECT {columns} FROM {table} WHERE model = ? AND {clause}", (self.id, *parameters)
        )

    def scan(
        self, order: str, columns: str, table: str, clause: str = "TRUE", *parameters: Any
    ) -> Iterator[Row]:
        """A long table, a page at a time. `order` is a unique column, and comes first in each row."""
        columns, tail = f"{order}, {columns}", f"ORDER BY {order} LIMIT {_PAGE}"
        rows = self.read(columns, table, f"{clause} {tail}", *parameters)
        while rows:
            yield from rows
            rows = self.read(columns, table, f"{clause} AND {order} > ? {tail}", *parameters, rows[-1][0])

    def learner(self) -> archive.State:
        rows = self.read("data", "learners", "sequence = ? ORDER BY piece", self.snapshot)
        return archive.loads(b"".join(piece for (piece,) in rows))

    def journal(self, which: int) -> Iterator[list[Any]]:
        """Each entry has its sequence number, a stream's id, the name of a method, and its arguments."""
        for _, data in self.scan("sequence", "data", "journal", "book = ?", which):
            yield from archive.loads(data)["entries"]

    def alarms(self) -> list[tuple[int, int, dict[str, Any]]]:
        return [
            (number, stream, json.loads(text))
            for number, stream, text in self.scan("id", "stream, alarm", "alarms")
        ]

    def chunk(self, data: bytes) -> Chunk | None:
        """None if it is damaged, which is logged."""
        if len(data) < _CHUNK.size or _CHUNK.unpack_from(data)[0] != zlib.crc32(data[4:]):
            _log.error("Model %r: a row of windows is damaged, and is left out", self.name)
            return None
        _, layout, rows, features, bands = _CHUNK.unpack_from(data)
        numbers = np.frombuffer(data, "<f8", rows * (features + bands), _CHUNK.size)
        values, extremes = numbers[: rows * features], numbers[rows * features :]
        answers = from_json(data[_CHUNK.size + numbers.nbytes :])
        return Chunk(layout, values.reshape(rows, features), extremes.reshape(rows, bands), answers)


def models(database: Database) -> list[OldModel]:
    rows = database.read("SELECT model, name, learner_snapshot, label, alarm, history_point FROM models")
    return [OldModel(database, number, name.decode(), *counters) for number, name, *counters in rows]
