"""How a file tells the time: inferred once, then applied to every row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import numpy as np
import polars as pl

from stream_fmm.files import names
from stream_fmm.files.cells import dates
from stream_fmm.files.cells.numbers import decimal_mark, to_numbers
from stream_fmm.files.notes import shorten
from stream_fmm.files.options import FileError, Options

# Each unit's spellings, its own first, and how many of it make a second.
_UNITS = {
    "s sec secs second seconds": 1.0,
    "ms msec millis milliseconds": 1e3,
    "us μs micros microseconds": 1e6,
    "ns nanos nanoseconds": 1e9,
    "min mins minutes": 1 / 60,
    "h hr hours": 1 / 3600,
    "days": 1 / 86_400,
    "excel": 1 / 86_400,
}
_UNIT_NAMED = {word: words.split()[0] for words in _UNITS for word in words.split()}
_PER_SECOND = {words.split()[0]: count for words, count in _UNITS.items()}
_EXCEL_EPOCH = 25_569  # The spreadsheet's day number of 1970-01-01.
_EXCEL_DAYS = (32_874, 54_789)  # From 1990 to 2050.
_EPOCH_SECONDS = 1e8  # Any smaller number is taken to count from the start of the recording.


@dataclass(frozen=True, slots=True)
class TimeFormat:
    """`local` says that the cells are clock readings with no zone, and so are placed in `zone`."""

    kind: Literal["typed", "number", "text", "time of day"]
    local: bool = False
    zone: str = "UTC"
    unit: str = "s"
    mark: str | None = None
    day_first: bool | None = None

    def __str__(self) -> str:
        words = {
            "typed": ["typed"],
            "number": [
                "spreadsheet days" if self.unit == "excel" else f"counted in {self.unit} (--time-unit)"
            ],
            "text": ["dates", *{True: ["day first"], False: ["month first"], None: []}[self.day_first]],
            "time of day": ["times of day, with no date"],
        }[self.kind]
        return ", ".join(words + [f"taken as {self.zone} (--time-zone)"] * self.local)

    def to_seconds(self, cells: pl.Series) -> pl.Series:
        """Seconds, or null for a cell that cannot be read."""
        if self.kind in ("text", "time of day"):
            return dates.to_seconds(cells.cast(pl.String), self.day_first is not False, self.zone)
        if self.kind == "number":
            numbers = to_numbers(cells, self.mark)
            if self.unit != "excel":
                return _scale(numbers, _PER_SECOND[self.unit])
            cells = ((numbers - _EXCEL_EPOCH) * 86_400_000).round().cast(pl.Int64, strict=False)
            cells = cells.cast(pl.Datetime("ms"))
        if self.local:
            cells = pl.select(dates.localize(pl.lit(cells), self.zone)).to_series()
        micros = cells.dt.total_microseconds() if cells.dtype == pl.Duration else cells.dt.epoch("us")
        return _scale(micros, 1e6)


def joined(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """The cells of one column, or of a date column and a time column together."""
    first, *others = (frame[name] for name in columns)
    return first.str.strip_chars() + " " + others[0] if others else first


def holds_dates(cells: pl.Series) -> bool:
    """Whether most cells are dates or times of day, and not plain numbers."""
    if cells.dtype != pl.String:
        return cells.dtype.is_temporal()
    cells = cells.drop_nulls().head(200)
    cells = cells.filter(cells.str.contains(r"\d"))
    clock = pl.col("seconds").is_not_null() | pl.lit(cells.str.contains(":"))
    # Eight digits alone are a date only under that name.
    packed_alone = (
        pl.col("packed").is_not_null() & pl.col("hour").is_null() & (names.key(cells.name) not in names.DATE)
    )
    found = dates.split(cells).select(
        (dates.has_date() & ~packed_alone) | (clock & pl.col("hour").is_not_null())
    )
    return 2 * found.to_series().sum() > len(cells)


def infer_format(
    head: pl.Series, everything: Iterable[pl.Series], options: Options, like: TimeFormat | None = None
) -> TimeFormat:
    """`everything` is read only as far as needed. `like`, the samples' format, guides their labels'."""
    zone = _checked_zone(options.time_zone or "UTC")
    if head.dtype.is_temporal():
        return TimeFormat("typed", isinstance(head.dtype, pl.Datetime) and not head.dtype.time_zone, zone)
    if head.dtype.is_nested() or (not holds_dates(head) and _numbers(head).is_empty()):
        cell = next(iter(head.drop_nulls()), None)
        raise FileError(
            f"{shorten(cell)} in column {head.name!r} is not a time: write it as 2024-03-05 14:11:05, with "
            "an offset such as +01:00 if any, or as a number; or name another column with --time-column"
        )
    if not holds_dates(head):
        unit = _unit(head, options, like)
        return TimeFormat("number", unit == "excel", zone, unit, decimal_mark([head]) or ".")
    parts = dates.split(head)
    dated, zoned, unordered = parts.select(
        a=dates.has_date().any(), b=dates.has_zone().any(), c=dates.needs_order().any()
    ).row(0)
    if not dated:
        return TimeFormat("time of day")
    day_first = _order(head, parts, everything, options, like) if unordered else None
    return TimeFormat("text", not zoned, zone, day_first=day_first)


def show_time(seconds: float) -> str:
    """A time for people: a date if it can be one, and seconds otherwise."""
    if _EPOCH_SECONDS <= seconds < 1e11:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}Z"
    return f"{seconds:.10g} s"


def _scale(counts: pl.Series, per_second: float) -> pl.Series:
    if per_second == 1:
        return counts
    # numpy divides exactly, where polars would multiply by a rounded reciprocal.
    array = counts.cast(pl.Float64).to_numpy()
    return pl.Series(
        array / per_second if per_second > 1 else array * round(1 / per_second), nan_to_null=True
    )


def _numbers(head: pl.Series) -> pl.Series:
    numbers = to_numbers(head, decimal_mark([head]) or ".")
    return numbers.filter(numbers.is_finite())


def _checked_zone(zone: str) -> str:
    try:
        pl.select(dates.localize(pl.datetime(2020, 1, 1), zone))
    except pl.exceptions.PolarsError:
        raise FileError(f"--time-zone {zone} is not a known zone: use a name such as Europe/Berlin") from None
    return zone


def _order(
    head: pl.Series,
    parts: pl.DataFrame,
    everything: Iterable[pl.Series],
    options: Options,
    like: TimeFormat | None,
) -> bool:
    """Whether the day comes first. What the file proves wins over a flag, which may be for another file."""
    for cells in everything:
        days = cells.str.extract(r"\d+\D+\d+\D+\d+", 0).unique()
        if (proven := dates.proven_order(dates.split(days))) is not None:
            return proven
    if options.day_first is not None:
        return options.day_first
    if (parts["mark"] == ".").all():  # Nobody puts the month first with dots.
        return True
    if like and like.day_first is not None:
        return like.day_first
    example = head.filter(parts.select(dates.needs_order()).to_series())[0]
    raise FileError(
        f"no date in column {head.name!r} shows whether the day or the month comes first, as in "
        f"{shorten(example)}: pass --day-first or --month-first"
    )


def _unit(head: pl.Series, options: Options, like: TimeFormat | None) -> str:
    if options.time_unit and not like:
        if options.time_unit not in _UNIT_NAMED:
            raise FileError(f"--time-unit must be one of {', '.join(_PER_SECOND)}")
        return _UNIT_NAMED[options.time_unit]
    numbers = _numbers(head).to_numpy()
    size = float(np.median(np.abs(numbers)))
    by_size = next((u for u in ("ns", "us", "ms", "s") if size >= _EPOCH_SECONDS * _PER_SECOND[u] * 3), None)
    if stated := [_UNIT_NAMED[w] for w in re.findall(r"[^\W_]+", names.fold(head.name)) if w in _UNIT_NAMED]:
        return stated[-1]
    days = _EXCEL_DAYS[0] < size < _EXCEL_DAYS[1]
    if like and like.kind == "number" and not by_size and (like.unit != "excel" or days):
        return like.unit
    if days and like and like.kind != "time of day":
        return "excel"
    if days and (names.key(head.name) in (*names.DATE, "datetime") or not _on_grid(numbers, 1e-4, 1e-9)):
        if _on_grid(numbers * 86_400, 1e-2, 2e-5):
            return "excel"
        raise FileError(
            f"{numbers[0]} in column {head.name!r} could be seconds or a spreadsheet's date: "
            "pass --time-unit s or --time-unit excel"
        )
    return by_size or "s"


def _on_grid(numbers: np.ndarray, step: float, tolerance: float) -> bool:
    return bool(np.mean(np.abs(numbers - np.round(numbers / step) * step) <= tolerance) > 0.95)
