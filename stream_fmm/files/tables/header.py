"""Finding the separator and the header among title rows, export details and annotations."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from stream_fmm.files import names
from stream_fmm.files.options import FileError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SEARCHED_LINES = 200
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MOMENT = re.compile(r"\d[-/.:]\d+[-/.:]\d|\d:\d\d|\d[ -][A-Za-z]{3,9}[ -]\d\d")
_PATTERN = re.compile(r"^(\*|\^.*\$)$")  # polars would take such a name as a pattern of names.
_KNOWN = {*names.TIME, *names.START, *names.END}


@dataclass(frozen=True, slots=True)
class Header:
    """`line` counts from 1. `last_line` is the same, or that of a row of units below."""

    separator: str
    columns: list[str]
    units: dict[str, str]
    line: int
    last_line: int


def find_header(start: str) -> Header:
    """Try the separators from the rarest in text to the commonest, since commas also mark decimals."""
    lines = start.replace("\0", "").split("\n", _SEARCHED_LINES)[:_SEARCHED_LINES]
    tables = {separator: [_cells(line, separator) for line in lines] for separator in SEPARATORS}
    found = [(separator, _header_index(rows)) for separator, rows in tables.items()]
    choices = [(separator, index) for separator, index in found if index is not None]
    if not choices:
        raise FileError(
            "no header row was found: the file needs a row of column names, such as `time,flow,pressure`, "
            "separated by commas, semicolons, tabs or bars"
        )
    separator, index = max(choices, key=lambda choice: _names_a_time(tables[choice[0]][choice[1]]))
    (first, *others), below, *_ = [*tables[separator][index:], []]
    columns = _distinct([first.removeprefix("#").strip(), *others])
    if any(below) and not any(map(_is_data, below)) and not below[0].startswith("#"):
        units = {name: unit.strip("()[]") for name, unit in zip(columns, below, strict=False) if unit}
        return Header(separator, columns, units, index + 1, index + 2)
    return Header(separator, columns, {}, index + 1, index + 1)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [
            names.clean(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:
        return []


def _is_data(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _MOMENT.search(cell))


def _names_a_time(row: list[str]) -> bool:
    return any(names.key(cell) in _KNOWN for cell in row)


def _header_index(rows: list[list[str]]) -> int | None:
    """The row of words that is about as wide as the data, names a time, and has data right below it."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    data = {index for index in filled if any(map(_is_data, rows[index]))}
    last = [rows[index] for index in sorted(data or filled)[-20:]]
    if max(map(len, last), default=0) < 2:
        return None
    width = median_low(sum(map(bool, row)) for row in last)
    candidates = []
    for index, following in pairwise([*filled, -1]):
        cells = [cell for cell in rows[index] if cell]
        known = _names_a_time(cells)
        if len(cells) > 1 and not any(map(_MOMENT.search if known else _is_data, cells)):
            # A header may lack a name or two, as pandas leaves its index without one.
            misfit = 0 if following in data else 1 + abs(len(cells) - width)
            candidates.append((len(cells) < width - 2, not known, index in data, misfit, index))
    return min(candidates)[-1] if candidates else None


def _distinct(cells: list[str]) -> list[str]:
    """Name the columns that have no name, and number those that repeat one."""
    seen: Counter[str] = Counter()
    columns = []
    for position, cell in enumerate(cells, 1):
        cell = _PATTERN.sub(r"'\g<0>'", cell)
        name = base = cell or ("index" if position == 1 else f"column {position}")
        while seen[name]:
            seen[base] += 1
            name = f"{base} #{seen[base]}"
        seen[name] += 1
        columns.append(name)
    return columns
