"""Compiled loops that find the pieces of a body, for `scanner` to decode.

A line is `measurement[,tag=value...] field=value[,field=value...] [timestamp]`, and the part before its first
space is its series.
"""

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Flags, Ints, kernel

type Bytes = NDArray[np.uint8]

NO_TIMESTAMP = -(2**63)
BAD_TIMESTAMP = NO_TIMESTAMP + 1

_NEWLINE, _SPACE, _COMMA, _EQUALS, _QUOTE, _BACKSLASH, _HASH, _MINUS, _ZERO = b'\n ,="\\#-0'
_FNV_PRIME = 1_099_511_628_211
_LARGEST_TENTH = 2**63 // 10 - 1


def _among(characters: bytes) -> Flags:
    return np.isin(np.arange(256), list(characters))


_BLANK, _DIGIT = _among(b" \t\r"), _among(b"0123456789")
_ENDS_KEY, _ENDS_VALUE = _among(b"=, "), _among(b", \t\r\n")

# The forms of a number: for each state of reading one, where each next character leads. "0" is any digit.
_NUMBER = {
    "start": {"+-": "sign", "0": "unsigned", ".": "point"},
    "sign": {"0": "signed", ".": "point"},
    "unsigned": {"0": "unsigned", ".": "fraction", "eE": "e", "iu": "suffix"},
    "signed": {"0": "signed", ".": "fraction", "eE": "e", "i": "suffix"},
    "point": {"0": "fraction"},
    "fraction": {"0": "fraction", "eE": "e"},
    "e": {"+-": "e sign", "0": "exponent"},
    "e sign": {"0": "exponent"},
    "exponent": {"0": "exponent"},
    "suffix": {},
    "wrong": {},
}
_STATES = list(_NUMBER)
_SUFFIX = _STATES.index("suffix")
_COMPLETE = np.isin(_STATES, ["unsigned", "signed", "fraction", "exponent", "suffix"])
_NEXT = np.full((len(_STATES), 256), _STATES.index("wrong"), np.uint8)
for _state, _steps in enumerate(_NUMBER.values()):
    for _characters, _name in _steps.items():
        _NEXT[_state, _DIGIT if _characters == "0" else _among(_characters.encode())] = _STATES.index(_name)


@kernel
def split(data: Bytes, lines: Ints, fields: Ints) -> int:
    """Fill the tables from a body that ends in a newline. Return the count of lines, or -1 if they are full.

    A line's row is where its series starts and ends, its timestamp, and the count of fields up to its end. A
    field's is where its key and its value start and end; a field that is no `key=value` has an empty key.
    """
    line = field = at = 0
    while at < len(data):
        while _BLANK[data[at]]:
            at += 1
        if data[at] != _NEWLINE and data[at] != _HASH:
            start = at
            while data[at] != _NEWLINE and (data[at] != _SPACE or data[at - 1] == _BACKSLASH):
                at += 1
            series_end = at
            while _BLANK[data[at]]:
                at += 1
            while True:
                if field == len(fields):
                    return -1
                key = key_end = value = at
                while data[at] != _NEWLINE and (not _ENDS_KEY[data[at]] or data[at - 1] == _BACKSLASH):
                    at += 1
                if data[at] == _EQUALS:
                    key_end = at
                    at = value = at + 1
                    if data[at] == _QUOTE:
                        # Text may span lines. The search ends at the next opening quote, so work stays linear.
                        close = at + 1
                        while close < len(data) - 2 and data[close] != _QUOTE:
                            close += 2 if data[close] == _BACKSLASH else 1
                        if data[close] == _QUOTE and _ENDS_VALUE[data[close + 1]]:
                            at = close
                    while not _ENDS_VALUE[data[at]]:
                        at += 1
                fields[field, 0] = key
                fields[field, 1] = key_end
                fields[field, 2] = value
                fields[field, 3] = at
                field += 1
                if data[at] != _COMMA:
                    break
                at += 1

            while _BLANK[data[at]]:
                at += 1
            ticks = NO_TIMESTAMP
            if data[at] != _NEWLINE:
                sign = -1 if data[at] == _MINUS else 1
                at = digits = at + 1 if sign < 0 else at
                ticks = 0
                while _DIGIT[data[at]] and ticks <= _LARGEST_TENTH:
                    ticks = ticks * 10 + (data[at] - _ZERO)
                    at += 1
                ticks = ticks * sign if at > digits else BAD_TIMESTAMP
                while _BLANK[data[at]]:
                    at += 1
            lines[line, 0] = start
            lines[line, 1] = series_end
            lines[line, 2] = ticks if data[at] == _NEWLINE else BAD_TIMESTAMP
            lines[line, 3] = field
            line += 1
        while data[at] != _NEWLINE:
            at += 1
        at += 1
    return line


@kernel
def copy_numbers(data: Bytes, fields: Ints, numeric: Flags, numbers: Bytes) -> int:
    """Mark the values that are numbers, and copy those with a space after each. Return the bytes written."""
    size = 0
    for row in range(len(fields)):
        state, end = 0, size
        for at in range(fields[row, 2], fields[row, 3]):
            state = _NEXT[state, data[at]]
            numbers[end] = data[at]
            end += 1
        numeric[row] = _COMPLETE[state]
        if numeric[row]:
            size = end if state == _SUFFIX else end + 1
            numbers[size - 1] = _SPACE
    return size


@kernel
def find_firsts(data: Bytes, spans: Ints, seed: int, slots: Ints, firsts: Ints) -> None:
    """For each span, the first with the same text. `slots` is a hash table with room for all, full of -1."""
    for row in range(len(spans)):
        start, length = spans[row, 0], spans[row, 1] - spans[row, 0]
        slot = seed
        for at in range(start, start + length):
            slot = (slot ^ data[at]) * _FNV_PRIME
        while True:
            slot = (slot + 1) % len(slots)
            if slots[slot] < 0:
                slots[slot] = row
            other, same = spans[slots[slot], 0], 0
            if spans[slots[slot], 1] - other == length:
                while same < length and data[start + same] == data[other + same]:
                    same += 1
                if same == length:
                    break
        firsts[row] = slots[slot]
