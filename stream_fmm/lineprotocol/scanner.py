"""A body of line protocol as columns, with one row for each numeric field."""

import codecs
import re
import secrets
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from stream_fmm.arrays import Floats, Ints
from stream_fmm.errors import LimitError
from stream_fmm.lineprotocol import kernels

Precision = Literal["ns", "us", "ms", "s"]
TICKS_PER_SECOND: dict[str, int] = {"ns": 10**9, "us": 10**6, "ms": 10**3, "s": 1}
MAX_SERIES = 100_000
"""The most series, field names, or pairs of the two, in one body."""

_FIXES = {
    "bad_fields": "write `measurement,tag=a field=1.5 timestamp`, with a backslash before a space in a name",
    "bad_value": 'write a value as 1.5, 2i, 2u, true, false or "text"',
    "bad_timestamp": "write the timestamp as a whole number that fits 64 bits, with nothing after it",
    "text_field": "a text field is not a sample; the line's numbers were kept",
    "bad_name": "names are UTF-8 and not empty, and each tag is `key=value` with a key of its own",
}
_REASONS = {
    kernels.BAD_FIELDS: "bad_fields",
    kernels.BAD_VALUE: "bad_value",
    kernels.BAD_TIMESTAMP: "bad_timestamp",
    kernels.TEXT_FIELD: "text_field",
}
_SEED = secrets.randbits(63)  # Unknown to senders, so that they cannot choose names that collide.
_CACHED_LENGTH = 256
_COMMA, _EQUALS = re.compile(r"(?<!\\),"), re.compile(r"(?<!\\)=")
_ESCAPE = re.compile(r"\\([,= ])")


class Series(NamedTuple):
    """What a line says before its fields. Tags are sorted by key."""

    measurement: str
    tags: tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Problems:
    """What was left out: a count for each reason, and a message about its first case."""

    reasons: Counter[str] = field(default_factory=Counter)
    messages: list[str] = field(default_factory=list)

    def add(self, reason: str, count: int, message: str) -> None:
        if reason not in self.reasons:
            self.messages.append(message)
        self.reasons[reason] += count


@dataclass(slots=True)
class Scan:
    """Numeric fields in the body's order. The numbers index `series` and `fields`, and never pick a None."""

    series: list[Series | None]
    fields: list[str | None]
    series_numbers: Ints
    field_numbers: Ints
    timestamps: Ints
    values: Floats
    problems: Problems


def scan(body: bytes, first_line: int = 1, max_series: int = MAX_SERIES) -> Scan:
    """Read every sound line. A line without a timestamp gets `kernels.NO_TIMESTAMP`."""
    body = body.removeprefix(codecs.BOM_UTF8) + b"\n"
    data = np.frombuffer(body, np.uint8)
    # Tables are sized for the densest body; pages that are never written cost nothing.
    lines, fields = np.empty((len(body) // 6 + 1, 3), np.int64), np.empty((len(body) // 4 + 1, 3), np.int64)
    faults, numbers = np.empty((len(body) // 2 + 1, 2), np.int64), np.empty(len(body), np.uint8)
    line_count, field_count, fault_count, size = kernels.find_pieces(data, lines, fields, faults, numbers)
    lines, fields, faults = lines[:line_count], fields[:field_count], faults[:fault_count]

    series_numbers, series_texts = _distinct(body, lines, max_series)
    field_numbers, field_texts = _distinct(body, fields, max_series)
    owners = fields[:, kernels.LINE]
    result = Scan(
        series=[
            _cached_series(text) if len(text) < _CACHED_LENGTH else _series(text) for text in series_texts
        ],
        fields=[_name(text) for text in field_texts],
        series_numbers=series_numbers[owners],
        field_numbers=field_numbers,
        timestamps=lines[:, kernels.TIMESTAMP][owners],
        values=np.fromstring(numbers[:size].tobytes(), sep=" "),
        problems=Problems(),
    )

    def report(reason: str, positions: Ints) -> None:
        if len(positions):
            start = int(positions[0])
            line = first_line + body.count(b"\n", 0, start)
            text = body[start : start + 80].partition(b"\n")[0].decode(errors="replace")
            result.problems.add(reason, len(positions), f"line {line}, {text!r}: {_FIXES[reason]}")

    if fault_count:
        for problem, reason in _REASONS.items():
            report(reason, faults[faults[:, kernels.PROBLEM] == problem, kernels.START])
    if None in result.series or None in result.fields:
        report("bad_name", lines[owners[_drop_unnamed(result)], kernels.START])
    return result


def check_series_count(count: int, limit: int) -> None:
    """Refuse a body with so many names that decoding them would hold up the server."""
    if count > limit:
        raise LimitError(f"the body has more than {limit:,} distinct series and fields: send it in parts")


def _distinct(body: bytes, spans: Ints, limit: int) -> tuple[Ints, list[bytes]]:
    numbers, firsts = kernels.number_spans(np.frombuffer(body, np.uint8), spans, _SEED)
    check_series_count(len(firsts), limit)
    return numbers, [body[start:end] for start, end, _ in spans[firsts].tolist()]


def _drop_unnamed(result: Scan) -> Ints:
    """Remove the rows whose series or field could not be decoded, and return their former indices."""
    keep = np.array([series is not None for series in result.series], bool)[result.series_numbers]
    keep &= np.array([name is not None for name in result.fields], bool)[result.field_numbers]
    result.series_numbers, result.field_numbers = result.series_numbers[keep], result.field_numbers[keep]
    result.timestamps, result.values = result.timestamps[keep], result.values[keep]
    return np.flatnonzero(~keep)


def _name(text: bytes) -> str | None:
    try:
        return _unescape(text.decode())
    except UnicodeDecodeError:
        return None


def _series(text: bytes) -> Series | None:
    try:
        measurement, *pairs = _COMMA.split(text.decode())
        tags = {_unescape(key): _unescape(value) for key, value in (_EQUALS.split(p, 1) for p in pairs)}
    except ValueError:  # Not UTF-8, or a tag without `=`.
        return None
    if not measurement or len(tags) < len(pairs) or "" in tags or "" in tags.values():
        return None
    return Series(_unescape(measurement), tuple(sorted(tags.items())))


_cached_series = lru_cache(maxsize=16_384)(_series)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
