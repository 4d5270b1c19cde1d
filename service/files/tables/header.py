"""Finding the separator and the header among title rows, export details and annotations."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_low

from service.files import names
from service.files.options import FileError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SEARCHED_LINES = 200
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MOMENT = re.compile(r"\d[-/.:]\d+[-/.:]\d|\d:\d\d|\d[ -][A-Za-z]{3,9}[ -]\d\d")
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
    for separator in SEPARATORS:
        rows = [_cells(line, separator) for line in lines]
        if (index := _header_index(rows)) is not None:
            columns = _distinct([rows[index][0].removeprefix("#").strip(), *rows[index][1:]])
            below = rows[index + 1] if index + 1 < len(rows) else []
            if any(below) and not any(map(_is_data, below)) and not below[0].startswith("#"):
                units = {name: unit.strip("()[]") for name, unit in zip(columns, below, strict=False) if unit}
                return Header(separator, columns, units, index + 1, index + 2)
            return Header(separator, columns, {}, index + 1, index + 1)
    raise FileError(
        "no header row was found: the file needs a row of column names, such as `time,flow,pressure`, "
        "separated by commas, semicolons, tabs or bars"
    )


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [
            names.clean(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:
        return []


def _is_data(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _MOMENT.search(cell))


def _header_index(rows: list[list[str]]) -> int | None:
    """The row that names a time column, or else the fullest row of words, above rows that split like it."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    data = [rows[index] for index in filled if any(map(_is_data, rows[index]))] or [rows[i] for i in filled]
    width = median_low(sum(map(bool, row)) for row in data[-20:]) if data else 0
    candidates = []
    for index in filled:
        cells = [cell for cell in rows[index] if cell]
        known = any(names.key(cell) in _KNOWN for cell in cells)
        if len(cells) > 1 and not any(map(_MOMENT.search if known else _is_data, cells)):
            # A header may lack a name or two, as pandas leaves its index without one.
            candidates.append((len(cells) >= width - 2, known, len(cells), -index))
    if not candidates or max(len(row) for row in data[-20:]) < 2:
        return None
    return -max(candidates)[-1]


def _distinct(cells: list[str]) -> list[str]:
    """Name the columns that have no name, and number those that repeat one."""
    seen: Counter[str] = Counter()
    columns = []
    for position, cell in enumerate(cells, 1):
        name = base = cell or ("index" if position == 1 else f"column {position}")
        while seen[name]:
            seen[base] += 1
            name = f"{base} #{seen[base]}"
        seen[name] += 1
        columns.append(name)
    return columns
