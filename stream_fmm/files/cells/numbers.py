"""Numbers as people write them: decimal commas, grouped thousands, and switches that are on or off."""

from collections.abc import Iterable

import polars as pl

from stream_fmm.files.notes import shorten
from stream_fmm.files.options import FileError

SWITCHES = {"true": "1", "on": "1", "yes": "1", "false": "0", "off": "0", "no": "0"}

_OTHER = {".": ",", ",": "."}
# Either a thousand and something, or one and a bit.
_EITHER = r"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+([{mark}]\d*)?$"
_PLAIN = r"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?$"


def decimal_mark(columns: Iterable[pl.Series]) -> str | None:
    """The mark that the cells prove to be the decimal one, if they prove any."""
    votes = dict.fromkeys(_OTHER, 0)
    for cells in (_tidy(column) for column in columns if column.dtype == pl.String):
        for mark in votes:
            marked = _like(cells, _PLAIN, mark) | _like(cells, _GROUPED, mark)
            unsure = _like(cells, _EITHER, ".,") | ~cells.str.contains("[.,]")
            votes[mark] += int((marked & ~unsure).sum())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def to_numbers(cells: pl.Series, mark: str | None) -> pl.Series:
    """Floats, with null for a cell that holds no number. `mark` is None if nothing has shown it so far."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64)
    if mark == ",":
        plain = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
    else:
        numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    rows = (numbers.is_null() & cells.is_not_null()).arg_true()
    odd = cells.gather(rows).str.strip_chars()
    if mark == "," or (mended := odd.cast(pl.Float64, strict=False)).has_nulls():
        distinct = odd.unique()
        mended = odd.replace_strict(distinct, _unusual(distinct, mark), return_dtype=pl.Float64)
    return numbers.scatter(rows, mended)


def _unusual(cells: pl.Series, mark: str | None) -> pl.Series:
    cells = _tidy(cells)
    mark = mark or decimal_mark([cells])
    if mark is None and len(unsure := cells.filter(_like(cells, _EITHER, ","))):
        raise FileError(
            f"the comma in {shorten(unsure[0])} (column {cells.name!r}) could mark decimals or thousands: "
            "pass --decimal comma or --decimal point"
        )
    mark = mark or "."
    ungrouped = cells.str.replace_all(f"[{_OTHER[mark]} '\u2019]", "")
    plain = ungrouped.zip_with(_like(cells, _GROUPED, mark), cells).str.replace(",", ".", literal=True)
    return plain.str.to_lowercase().replace(SWITCHES).cast(pl.Float64, strict=False)


def _tidy(cells: pl.Series) -> pl.Series:
    cells = cells.str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-", literal=True)
    return cells.str.replace(
        r"^\(([\d., ]+)\)$|^([\d., ]+)-$", "-${1}${2}"
    )  # As accountants write negatives.


def _like(cells: pl.Series, pattern: str, mark: str) -> pl.Series:
    return cells.str.contains(pattern.format(mark=mark, other=_OTHER.get(mark)))
