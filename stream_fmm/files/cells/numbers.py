"""Numbers as people write them: decimal commas, grouped thousands, and units."""

from collections.abc import Iterable

import polars as pl

from stream_fmm.files.notes import shorten
from stream_fmm.files.options import FileError

NO_READING = r"(?i)^\W*(n/?a|nan|null|none|unavailable|unknown|undefined|#.*)?\W*$"
"""What a sensor shows while it has no reading. It is never a state."""

_OTHER = {".": ",", ",": "."}
# Either a thousand and something, or one and a bit.
_EITHER = r"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+([{mark}]\d*)?$"
_PLAIN = r"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?$"
_WITH_UNIT = r"^([-+]?[.,]?\d[\d., ]*?(?:[eE][-+]?\d+)?) ?((?:[\p{L}°%‰][\p{L}°%/^·*()]{0,11}[23]?){1,2})$"


def decimal_mark(columns: Iterable[pl.Series]) -> str | None:
    """The mark that the cells prove to be the decimal one, if they prove any."""
    cells = pl.concat([pl.Series(dtype=pl.String), *(own for own in columns if own.dtype == pl.String)])
    if not cells.str.contains(",", literal=True).any() and cells.str.contains(r"^-?0\.|\.[0-9][0-9]?$").any():
        return "."
    cells = _tidy(cells.filter(cells.str.contains("[.,]"))).str.replace(_WITH_UNIT, "${1}")
    cells = cells.filter(~_like(cells, _EITHER, ".,"))
    votes = {mark: (_like(cells, _PLAIN, mark) | _like(cells, _GROUPED, mark)).sum() for mark in _OTHER}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def to_numbers(cells: pl.Series, mark: str | None) -> pl.Series:
    return read_cells(cells, mark)[0]


def read_cells(cells: pl.Series, mark: str | None) -> tuple[pl.Series, pl.Series | None]:
    """Each cell's number and, if any cell has one, its word: the number's unit, or the text that is no number.

    `mark` is None if nothing has shown it so far.
    """
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64), None
    numbers = _plain(cells, mark)
    if numbers.null_count() > cells.null_count():
        cells = cells.str.strip_chars()
        numbers = _plain(cells, mark)
    if numbers.null_count() == cells.null_count():
        return numbers, None
    odd = cells.filter(numbers.is_null()).drop_nulls().unique()
    tidy = _tidy(odd)
    found = _unusual(tidy.str.replace(_WITH_UNIT, "${1}"), mark)
    words = tidy.str.extract(_WITH_UNIT, 2).zip_with(
        found.is_not_null(), odd.str.extract(r"(?s).*[^\s,;].*", 0)
    )
    places = cells.cast(pl.Enum(odd), strict=False).to_physical().cast(pl.UInt32)
    return numbers.fill_null(found.gather(places)), words.gather(places)


def _plain(cells: pl.Series, mark: str | None) -> pl.Series:
    if mark == ",":
        cells = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def _unusual(cells: pl.Series, mark: str | None) -> pl.Series:
    mark = mark or decimal_mark([cells])
    if mark is None and len(unsure := cells.filter(_like(cells, _EITHER, ","))):
        raise FileError(
            f"the comma in {shorten(unsure[0])} (column {cells.name!r}) could mark decimals or thousands: "
            "pass --decimal comma or --decimal point"
        )
    mark = mark or "."
    ungrouped = cells.str.replace_all(f"[{_OTHER[mark]} '\u2019]", "")
    plain = ungrouped.zip_with(_like(cells, _GROUPED, mark), cells).str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False)


def _tidy(cells: pl.Series) -> pl.Series:
    cells = cells.str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-", literal=True)
    return cells.str.replace(r"^\(([\d., ]+)\)$|^([\d., ]+)-$", "-${1}${2}")  # As accountants write.


def _like(cells: pl.Series, pattern: str, mark: str) -> pl.Series:
    return cells.str.contains(pattern.format(mark=mark, other=_OTHER.get(mark)))
