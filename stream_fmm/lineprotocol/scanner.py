"""A body of line protocol as columns, with one row for each field."""

import codecs
import re
import secrets
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.errors import SplitError
from stream_fmm.lineprotocol import kernels

MAX_SERIES = 100_000
"""The most series, field names, or pairs of the two, in one body."""

_FIXES = {
    "bad_fields": "write `measurement,tag=a field=1.5 timestamp`, with a backslash before a space in a name",
    "bad_value": 'write a value as 1.5, 2i, 2u, true, false or "text"',
    "bad_timestamp": "write the timestamp as a whole number that fits 64 bits, with nothing after it",
    "bad_name": "names are UTF-8 and not empty, and each tag is `key=value` with a key of its own",
}
_WORDS = {b"t": 1.0, b"true": 1.0, b"f": 0.0, b"false": 0.0} | {
    sign + word: float(sign + word) for sign in (b"", b"+", b"-") for word in (b"nan", b"inf", b"infinity")
}
_TEXT = re.compile(rb'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_COMMA, _EQUALS = re.compile(r"(?<!\\),"), re.compile(r"(?<!\\)=")
_NAME_ESCAPE, _TEXT_ESCAPE = re.compile(r"\\([,= ])"), re.compile(rb'\\(["\\])')
_CACHED_LENGTH = 256
_SEED = secrets.randbits(63)  # Unknown to senders, so that they cannot choose names that collide.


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
    """The fields of sound lines, in order. The numbers index `series`, `fields` and `texts`, and pick no None.

    A row has either a value and the text number -1, or a text and the value NaN.
    """

    series: list[Series | None]
    fields: list[str | None]
    texts: list[str | None]
    series_numbers: Ints
    field_numbers: Ints
    text_numbers: Ints
    timestamps: Ints
    values: Floats
    problems: Problems


def scan(
    body: bytes, first_line: int = 1, max_series: int = MAX_SERIES, max_fields: int | None = None
) -> Scan:
    """Read every sound line. A line without a timestamp gets `kernels.NO_TIMESTAMP`."""
    body = body.removeprefix(codecs.BOM_UTF8) + b"\n"
    # Sized for the densest body, as pages that are never written cost nothing.
    lines, fields = np.empty((2, min(len(body), max_fields or len(body)), 4), np.int64)
    if (count := kernels.split(np.frombuffer(body, np.uint8), lines, fields)) < 0:
        raise SplitError(f"the body has more than {max_fields:,} fields: send it in parts")
    starts, _, timestamps, field_ends = lines[:count].T
    owners = np.bincount(field_ends, minlength=1)[:-1].cumsum()
    fields = fields[: len(owners)]

    series_numbers, series_texts = _distinct(body, lines[:count], max_series)
    field_numbers, field_texts = _distinct(body, fields, max_series)
    series = [_cached_series(text) if len(text) < _CACHED_LENGTH else _series(text) for text in series_texts]
    names = [_name(text) for text in field_texts]
    values, text_numbers, texts, bad_values = _read_values(body, fields)

    problems, sound = Problems(), np.ones(count, bool)
    for reason, faulty in (
        ("bad_fields", owners[fields[:, 0] == fields[:, 1]]),
        ("bad_value", owners[bad_values]),
        ("bad_timestamp", (timestamps == kernels.BAD_TIMESTAMP).nonzero()[0]),
        ("bad_name", _are_none(series)[series_numbers].nonzero()[0]),
        ("bad_name", owners[_are_none(names)[field_numbers]]),
    ):
        if len(faulty) and len(faulty := np.unique(faulty[sound[faulty]])):
            sound[faulty], start = False, int(starts[faulty[0]])
            number = first_line + body.count(b"\n", 0, start)
            shown = body[start : start + 80].partition(b"\n")[0].decode(errors="replace")
            problems.add(reason, len(faulty), f"line {number}, {shown!r}: {_FIXES[reason]}")
    kept = sound[owners] if problems.reasons else slice(None)
    owners = owners[kept]
    numbers = series_numbers[owners], field_numbers[kept], text_numbers[kept]
    return Scan(series, names, texts, *numbers, timestamps[owners], values[kept], problems)


def check_series_count(count: int, limit: int) -> None:
    """Refuse a body with so many names that decoding them would hold up the server."""
    if count > limit:
        raise SplitError(f"the body has more than {limit:,} distinct series and fields: send it in parts")


def _distinct(body: bytes, spans: Ints, limit: int) -> tuple[Ints, list[bytes]]:
    """The distinct texts between the positions in the first two columns, and each row's index among them."""
    firsts, slots = np.empty(len(spans), np.int64), np.full(2 * len(spans) + 1, -1)
    kernels.find_firsts(np.frombuffer(body, np.uint8), spans, _SEED, slots, firsts)
    rows = (firsts == np.arange(len(spans))).nonzero()[0]
    check_series_count(len(rows), limit)
    return rows.searchsorted(firsts), [body[start:end] for start, end in spans[rows, :2].tolist()]


def _read_values(body: bytes, fields: Ints) -> tuple[Floats, Ints, list[str | None], Ints]:
    """Each field's number or the number of its text, the texts, and the fields that have neither."""
    numeric, digits = np.empty(len(fields), bool), np.empty(len(body), np.uint8)
    size = kernels.copy_numbers(np.frombuffer(body, np.uint8), fields, numeric, digits)
    values, text_numbers = np.empty(len(fields)), np.full(len(fields), -1)
    values[numeric] = np.fromstring(digits[:size].tobytes(), sep=" ")
    if not len(rest := (~numeric).nonzero()[0]):
        return values, text_numbers, [], rest
    numbers, words = _distinct(body, fields[rest, 2:].copy(), len(rest))
    texts = [_text(word) for word in words]
    no_text, unknown = _are_none(texts), np.array([word.lower() not in _WORDS for word in words])
    values[rest] = np.array([_WORDS.get(word.lower(), np.nan) for word in words])[numbers]
    text_numbers[rest] = np.where(no_text[numbers], -1, numbers)
    return values, text_numbers, texts, rest[(no_text & unknown)[numbers]]


def _are_none(items: list[Series | None] | list[str | None]) -> Flags:
    return np.array([item is None for item in items], bool)


def _text(word: bytes) -> str | None:
    match = _TEXT.fullmatch(word)
    return _TEXT_ESCAPE.sub(rb"\1", match[1]).decode(errors="replace") if match else None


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
    return _NAME_ESCAPE.sub(r"\1", text) if "\\" in text else text
