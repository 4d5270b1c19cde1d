"""The stored form of labels. A deleted one keeps its row, so that it can be restored."""

import json

from service.store.changes import Change
from service.store.schema import LABELS
from service.store.tables import Reader
from stream_fmm.teaching.labels import Range

_GAP = b"null"


def put(change: Change, label: Range, stream_name: str) -> None:
    """With its stream's name, a label outlives damage to that stream's row."""
    change.put(LABELS, label.id, json.dumps([label, stream_name]).encode())


def put_gap(change: Change, number: int) -> None:
    """For an id whose label format 1 did not keep."""
    change.put(LABELS, number, _GAP)


def read(reader: Reader, expected: int) -> list[tuple[Range, str]]:
    """A model's labels, oldest first. A row whose key was damaged is not even found, hence `expected`."""
    damaged = len(reader.damaged)
    rows = reader.select(LABELS, "TRUE ORDER BY id")
    if len(rows) + len(reader.damaged) - damaged < expected:
        reader.report(LABELS, ())
    return [(Range(*fields), name) for fields, name in (json.loads(data) for _, data in rows if data != _GAP)]
