"""Compiled loops over the bytes of a body, which must end in a newline.

A line is `measurement[,tag=value...] field=value[,field=value...] [timestamp]`. The part before the first
space is its series. These loops only find and check the pieces: `scanner` decodes them.
"""

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Ints, kernel

Bytes = NDArray[np.uint8]

NO_TIMESTAMP = -(2**63)
# What can be wrong. A step returns one of these in place of a position.
BAD_FIELDS, BAD_VALUE, BAD_TIMESTAMP, TEXT_FIELD = -1, -2, -3, -4
# The columns of the tables that `find_pieces` fills. A piece's position comes first.
START, END, TIMESTAMP, LINE, PROBLEM = 0, 1, 2, 2, 1

_NEWLINE, _RETURN, _TAB, _SPACE, _COMMA, _EQUALS, _QUOTE, _BACKSLASH, _HASH = b'\n\r\t ,="\\#'
_PLUS, _MINUS, _POINT, _ZERO, _ONE, _NINE, _E, _I, _U = b"+-.019eiu"
_LOWER_CASE = 0x20
_LONGEST_NUMBER = 400  # The largest double has 309 digits when written out in full.


def _word(text: bytes) -> int:
    return int.from_bytes(text, "big")


_TRUE = (_word(b"t"), _word(b"true"))
_FALSE = (_word(b"f"), _word(b"false"))
_NOT_FINITE = (_word(b"nan"), _word(b"inf"), _word(b"infinity"))


@kernel
def find_pieces(
    data: Bytes, lines: Ints, fields: Ints, problems: Ints, numbers: Bytes
) -> tuple[int, int, int, int]:
    """Fill the tables, and copy each field's number into `numbers`. Return how much of each is used."""
    line_count = field_count = problem_count = size = position = 0
    # Quoted text may span lines, so a missing quote reads on into good ones. Those are then read again,
    # each by itself, which keeps them and keeps the work linear.
    single_until = 0
    while position < len(data):
        start = _skip_blanks(data, position)
        position = start + 1
        if data[start] == _NEWLINE:
            continue
        if data[start] == _HASH:
            position = _line_end(data, start) + 1
            continue
        series_end = _name_end(data, start, _SPACE)
        first_field, first_problem, first_size = field_count, problem_count, size
        at = reached = _skip_blanks(data, series_end)
        while True:
            key_end = _name_end(data, at, _EQUALS)
            if key_end == at or data[key_end] != _EQUALS:
                at = BAD_FIELDS
                break
            if data[key_end + 1] == _QUOTE:
                reached = _closing_quote(data, key_end + 2, start >= single_until)
                if data[reached] != _QUOTE or not _ends_value(data[reached + 1]):
                    at = BAD_VALUE
                    break
                problems[problem_count, START], problems[problem_count, PROBLEM] = start, TEXT_FIELD
                problem_count += 1
                at = reached + 1
            else:
                fields[field_count, START], fields[field_count, END] = at, key_end
                fields[field_count, LINE] = line_count
                field_count += 1
                at, size = _copy_value(data, key_end + 1, numbers, size)
            if at < 0 or data[at] != _COMMA:
                break
            at += 1
        timestamp = NO_TIMESTAMP
        if at >= 0:
            at, timestamp = _timestamp(data, at)
        if at >= 0:
            lines[line_count, START], lines[line_count, END] = start, series_end
            lines[line_count, TIMESTAMP] = timestamp
            line_count += 1
            position = at + 1
        else:
            problems[first_problem, START], problems[first_problem, PROBLEM] = start, at
            field_count, problem_count, size = first_field, first_problem + 1, first_size
            single_until = max(single_until, reached)
            position = _line_end(data, start) + 1
    return line_count, field_count, problem_count, size


@kernel
def number_spans(data: Bytes, spans: Ints, seed: int) -> tuple[Ints, Ints]:
    """Number the distinct texts among the spans. Return each span's number, and each number's first span."""
    bits = 2
    while 1 << bits < 2 * len(spans):
        bits += 1
    slots = np.zeros(1 << bits, np.int32)  # A text's number plus one, in an open-addressed table.
    numbers, firsts = np.empty(len(spans), np.int64), np.empty(len(spans), np.int64)
    count = 0
    for row in range(len(spans)):
        start, end = spans[row, START], spans[row, END]
        digest = seed
        for at in range(start, end):
            digest = (digest ^ data[at]) * 0x2545F4914F6CDD1D
        slot = (digest >> (64 - bits)) & (len(slots) - 1)
        while slots[slot]:
            first = firsts[slots[slot] - 1]
            if _same_text(data, start, end, spans[first, START], spans[first, END]):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            firsts[count] = row
            count += 1
            slots[slot] = count
        numbers[row] = slots[slot] - 1
    return numbers, firsts[:count]


@kernel
def _same_text(data: Bytes, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    differences = 0
    for offset in range(end - start):
        differences |= data[start + offset] ^ data[other_start + offset]
    return differences == 0


@kernel
def _is_blank(byte: int) -> bool:
    return byte in (_SPACE, _TAB, _RETURN)


@kernel
def _ends_value(byte: int) -> bool:
    return byte in (_COMMA, _NEWLINE) or _is_blank(byte)


@kernel
def _skip_blanks(data: Bytes, at: int) -> int:
    while _is_blank(data[at]):
        at += 1
    return at


@kernel
def _skip_digits(data: Bytes, at: int) -> int:
    while _ZERO <= data[at] <= _NINE:
        at += 1
    return at


@kernel
def _skip_sign(data: Bytes, at: int) -> int:
    return at + 1 if data[at] in (_PLUS, _MINUS) else at


@kernel
def _line_end(data: Bytes, at: int) -> int:
    while data[at] != _NEWLINE:
        at += 1
    return at


@kernel
def _name_end(data: Bytes, at: int, delimiter: int) -> int:
    """Where a series (up to a space) or a field's key (up to `=`, or a misplaced comma or space) stops."""
    while data[at] != _NEWLINE:
        stops = data[at] == _SPACE or (delimiter == _EQUALS and data[at] in (_EQUALS, _COMMA))
        if stops and data[at - 1] != _BACKSLASH:
            break
        at += 1
    return at


@kernel
def _closing_quote(data: Bytes, at: int, may_span_lines: bool) -> int:
    """The position of the closing quote, or of the newline where the search gave up."""
    while data[at] != _QUOTE and at < len(data) - 1 and (may_span_lines or data[at] != _NEWLINE):
        at += 2 if data[at] == _BACKSLASH and data[at + 1] != _NEWLINE else 1
    return at


@kernel
def _copy_value(data: Bytes, start: int, numbers: Bytes, size: int) -> tuple[int, int]:
    """Append the value at `start` to `numbers` as a plain number. Return where it ends, and the new size."""
    number_end, end = _number_end(data, start)
    if end == BAD_VALUE:
        letters = end = _skip_sign(data, start)
        word = 0
        while not _ends_value(data[end]) and end - letters < 8 and data[end] >= ord("A"):
            word = word << 8 | data[end] | _LOWER_CASE
            end += 1
        if letters == start and (word in _TRUE or word in _FALSE) and _ends_value(data[end]):
            numbers[size], numbers[size + 1] = _ONE if word in _TRUE else _ZERO, _SPACE
            return end, size + 2
        if word not in _NOT_FINITE:
            return BAD_VALUE, size
        number_end = end
    if not _ends_value(data[end]) or end - start > _LONGEST_NUMBER:
        return BAD_VALUE, size
    for at in range(start, number_end):
        numbers[size] = data[at]
        size += 1
    numbers[size] = _SPACE
    return end, size + 1


@kernel
def _number_end(data: Bytes, start: int) -> tuple[int, int]:
    """Where a number ends, without and with its integer suffix."""
    digits = _skip_sign(data, start)
    at = _skip_digits(data, digits)
    whole = at > digits
    if whole and (data[at] == _I or (data[at] == _U and digits == start)):
        return at, at + 1
    if data[at] == _POINT:
        at = _skip_digits(data, at + 1)
    if not whole and at - digits < 2:
        return BAD_VALUE, BAD_VALUE
    if data[at] | _LOWER_CASE == _E:
        exponent = _skip_sign(data, at + 1)
        at = _skip_digits(data, exponent)
        if at == exponent:
            return BAD_VALUE, BAD_VALUE
    return at, at


@kernel
def _timestamp(data: Bytes, at: int) -> tuple[int, int]:
    """Read the rest of a line after its fields. Return the position of its newline, and its timestamp."""
    start = _skip_blanks(data, at)
    if data[start] == _NEWLINE:
        return start, NO_TIMESTAMP
    digits = start + 1 if data[start] == _MINUS else start
    end = _skip_digits(data, digits)
    newline = _skip_blanks(data, end)
    if not 0 < end - digits <= 19 or data[newline] != _NEWLINE:
        return BAD_TIMESTAMP, 0
    ticks = 0
    for position in range(digits, end):
        ticks = ticks * 10 + (data[position] - _ZERO)
    if ticks < 0:  # Nineteen digits wrap round at most once.
        return BAD_TIMESTAMP, 0
    return newline, ticks if digits == start else -ticks
