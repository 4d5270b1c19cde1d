"""The stored form of labels."""

import json
import math
from typing import NamedTuple

from service.store.changes import Change
from service.store.database import Database
from service.store.schema import LABELS
from stream_fmm.inputs import Label
from stream_fmm.replies import LabelRecord


class Span(NamedTuple):
    """A labelled range. `end` is as it was sent; `until` is where it really ends, and infinite while open."""

    id: int
    start: float
    end: float | None
    label: Label
    until: float

    def record(self) -> LabelRecord:
        is_open = self.until == math.inf
        until = None if is_open else self.until
        return LabelRecord(
            id=self.id, start=self.start, end=self.end, label=self.label, until=until, open=is_open
        )


def write(change: Change, stream: int, span: Span) -> None:
    change.put(LABELS, span.id, stream, span.start, span.end, json.dumps(span.label), span.until)


def read(
    database: Database,
    model: int,
    stream: int,
    start: float = -math.inf,
    end: float = math.inf,
    after: int = 0,
    limit: int = 1 << 62,
) -> list[Span]:
    """A stream's labels that touch a range, oldest first."""
    # Ordering by an expression keeps the planner on the stream's index.
    rows = database.read(
        "SELECT id, start, sent_end, label, until FROM labels"
        " WHERE model = ? AND stream = ? AND until >= ? AND start <= ? AND id + 0 > ?"
        " ORDER BY id + 0 LIMIT ?",
        (model, stream, start, end, after, limit),
    )
    return [Span(number, first, last, json.loads(label), until) for number, first, last, label, until in rows]
