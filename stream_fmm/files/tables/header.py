"""Finding the header among titles, settings, units and annotations."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from statistics import median_high, median_low

from stream_fmm import column_names as names
from stream_fmm.files.options import FileError
from stream_fmm.files.tables.base import MAX_COLUMNS, quoted_if_a_pattern

SEARCHED_ROWS = 500
_DATA = re.compile(
    r"(?i)[-+\u2212]?[.,]?\d[\d.,]*(e[-+]?\d+)?( ?[^\s\d]{1,6})?$"  # A number, perhaps with a unit.
    r"|([a-z]{3,9},? +){0,2}\d+([-/.:年]\d+[-/.:月]\d|:\d\d|[ -][a-z]{3,9}[ -]\d\d|,? +\d\d)"
)
_ENOUGH_ROWS, _MOST_HEADER_ROWS = 5, 20

type Row = list[str]


@dataclass(frozen=True, slots=True)
class Header:
    """`names` is empty if the file has no header. `above` and `data` count the rows before it and before the data."""

    names: Row
    units: Row
    width: int
    above: int
    data: int

    def columns(self, row: Row | None = None) -> list[str]:
        """A distinct name for each column, with its unit, under this header or a later table's."""
        if max(self.width, len(row or ())) > MAX_COLUMNS:
            raise FileError(f"there are more than {MAX_COLUMNS:,} columns")
        own = _distinct(self.names or [f"column {number + 1}" for number in range(self.width)])
        units = {
            name: re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit)
            for name, unit in zip(own, self.units, strict=False)
        }
        return [
            f"{name} [{units[name]}]" if units.get(name) and not names.split_unit(name)[1] else name
            for name in (_distinct(row) if row else own)
        ]

    def __str__(self) -> str:
        above = f"; the header is row {self.above + 1}, and the rows above it are not data" * bool(self.above)
        return above + "; the next row gives the units" * any(self.units) if self.names else "; no header"


def is_data(row: Row) -> bool:
    """Whether a row has a number or a time. A header such as `time,1,2` may have numbers too."""
    if not any(map(_DATA.match, row)):
        return False
    dated = any(_DATA.match(cell) and re.search(r"\d[-/:]|\d\.\d+\.\d", cell) for cell in row)
    return dated or not any(names.key(cell) in names.CLOCK for cell in row if cell[:1].isalpha())


def names_a_time(cell: str) -> int:
    """2 if it surely does, and 1 if it may."""
    if names.key(cell) in (*names.START, *names.END) or not names.TIME_WORDS.isdisjoint(names.words(cell)):
        return 1 if names.key(cell) == "ts" else 2
    return 2 * (names.key(cell) in names.CLOCK) or names.key(cell) in names.TIME


def timed(row: Row) -> int:
    """A row of settings, such as `Axis,Time,Time`, says the same for each channel."""
    repeats = Counter(row[1:])
    return max((names_a_time(cell) for cell in row if repeats[cell] < max(2, len(row) - 2)), default=0)


def find_header(rows: list[Row]) -> Header | None:
    """The header is a row of words as wide as the data, in the first block of words with a table below it."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    data = {index for index in filled if is_data(rows[index])}
    if not (last := [rows[index] for index in sorted(data or filled)[-20:]]):
        return None
    width, used = median_high(map(len, last)), median_low(sum(map(bool, row)) for row in last)
    # A header may lack a name or two, as pandas leaves its index without one.
    wide = {index for index in filled if sum(map(bool, rows[index])) >= max(min(2, width), used - 2)}
    blocks: list[list[int]] = []
    below: list[int] = []
    for holds_data, run in groupby(filled, data.__contains__):
        if holds_data and blocks:
            below[-1] += len(list(run))
        elif not holds_data and (block := [index for index in run if index in wide][-_MOST_HEADER_ROWS:]):
            blocks.append(block)
            below.append(0)
    first = min(data & wide, default=None)
    headless = None if first is None else Header([], [], width, first, first)
    if not blocks or (data and not max(below)):
        return headless

    def merit(index: int) -> tuple[bool, int, int, int]:
        row = rows[index]
        annotation = row[0].startswith("#") and row[0] != "#" and not timed(row)
        return not annotation, timed(row), len(set(row) - {""}), index if timed(row) else -index

    def rank(block: list[int], count: int) -> tuple[bool, int]:
        """The first table that has times comes first, and then the longest."""
        row, lower = rows[max(block, key=merit)], [rows[index] for index in sorted(data) if index > block[-1]]
        times = [cell for name, cell in zip(row, [*lower, []][0], strict=False) if names_a_time(name)]
        sure = bool(timed(row)) and count >= min(_ENOUGH_ROWS, max(below)) and is_data(times)
        return sure, -block[0] if sure else count

    block = max(zip(blocks, below, strict=True), key=lambda pair: rank(*pair))[0]
    index = max(block, key=merit)
    if (
        first is not None
        and first < index
        and not timed(rows[index])
        and _shape(rows[first]) == _shape(last[-1])
    ):
        return headless
    after = [other for other in block if other > index and not rows[other][0].startswith("#")]
    return Header(rows[index], rows[after[0]] if after else [], width, index, max([index, *after]) + 1)


def _shape(row: Row) -> list[bool]:
    return [bool(_DATA.match(cell)) for cell in row if cell]


def _distinct(cells: Row) -> list[str]:
    """Name the columns that have no name, and number those that repeat one."""
    seen: Counter[str] = Counter()
    columns = []
    for position, cell in enumerate([cells[0].removeprefix("#").strip(), *cells[1:]], 1):
        name = base = quoted_if_a_pattern(cell) or ("index" if position == 1 else f"column {position}")
        while seen[name]:
            seen[base] += 1
            name = f"{base} #{seen[base]}"
        seen[name] += 1
        columns.append(name)
    return columns
