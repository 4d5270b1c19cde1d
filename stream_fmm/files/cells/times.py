"""How a file tells the time: inferred once, then applied to every row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from stream_fmm import column_names as names
from stream_fmm.files.cells import dates
from stream_fmm.files.cells.numbers import decimal_mark, to_numbers
from stream_fmm.files.notes import shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.teaching.classes import fold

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
EPOCH_SECONDS = 1e8  # Any smaller number is taken to count from the start of the recording.
PARTS = {"year": "", "month": "-", "day": "-", "hour": " ", "minute": ":", "second": ":", "ms": "."}
"""The columns into which a time may be split, and what goes before each."""
_PART_NAMED = {
    "min": "minute",
    "sec": "second",
    "msec": "ms",
    "millisecond": "ms",
    "milli": "ms",
    "millitm": "ms",
}
_PERHAPS_A_DATE = re.compile(r"\d:\d|\d\D+\d+\D+\d|\d[ -][^\W\d]{3,9}[ -]\d|\d, \d{4}|^\s*(19|20)\d{6}")
_STATED_ZONE = re.compile(
    r"(?i:UTC|GMT|\() ?(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>\d\d)?\b"
    r"|(?P<name>\b(?:A[a-z]+|Europe|Pacific)/[\w/]+|\b[CEW]ET\b)|(?<![^\W_])(?P<short>[A-Z]{3,4}|utc)\b(?! ?[-+]\d)"
)


@dataclass(frozen=True, slots=True)
class TimeFormat:
    """Clock readings with no zone are placed in `zone`, less `offset`. `local` says that the file states none."""

    kind: Literal["typed", "number", "text", "time of day"]
    local: bool = False
    zone: str = "UTC"
    unit: str = "s"
    mark: str | None = None
    day_first: bool | None = None
    offset: int | None = None

    def __str__(self) -> str:
        words = {
            "typed": ["typed"],
            "number": [
                "spreadsheet days" if self.unit == "excel" else f"counted in {self.unit} (--time-unit)"
            ],
            "text": ["dates", *{True: ["day first"], False: ["month first"], None: []}[self.day_first]],
            "time of day": ["times of day, with no date"],
        }[self.kind]
        if self.offset is not None:
            words.append(
                f"in {self.zone}{f'{self.offset / 3600:+g}' * bool(self.offset)}, as the header says"
            )
        return ", ".join(words + [f"taken as {self.zone} (--time-zone)"] * self.local)

    def to_seconds(self, cells: pl.Series) -> pl.Series:
        """Seconds, or null for a cell that cannot be read."""
        return self._in_zone(cells) - self.offset if self.offset else self._in_zone(cells)

    def _in_zone(self, cells: pl.Series) -> pl.Series:
        if self.kind in ("text", "time of day"):
            return dates.to_seconds(cells.cast(pl.String), self.day_first is not False, self.zone)
        if self.kind == "number":
            numbers = to_numbers(cells, self.mark)
            if self.unit != "excel":
                return _scale(numbers, _PER_SECOND[self.unit])
            cells = ((numbers - _EXCEL_EPOCH) * 86_400_000).round().cast(pl.Int64, strict=False)
            cells = cells.cast(pl.Datetime("ms"))
        if isinstance(cells.dtype, pl.Datetime) and not cells.dtype.time_zone:
            cells = pl.select(dates.localize(pl.lit(cells), self.zone)).to_series()
        micros = cells.dt.total_microseconds() if cells.dtype == pl.Duration else cells.dt.epoch("us")
        return _scale(micros, 1e6)


def part_of(column: str) -> str:
    """Which of `PARTS` a column's name means, if any."""
    name = names.key(column)
    name = name.removesuffix("s") if len(name) > 2 else name
    return _PART_NAMED.get(name, name)


def joined(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """The cells of one column, or of several that give a time together."""
    if len(columns) == 1:
        return frame[columns[0]]
    parts = [pl.col(name).cast(pl.String).str.strip_chars().str.strip_suffix(".0") for name in columns]
    for index, kind in enumerate(map(part_of, columns[1:]), 1):
        parts[index] = PARTS.get(kind, " ") + parts[index].str.zfill(3 if kind == "ms" else 2)
    whole = pl.concat_str(parts).str.replace(r" \d\d$", "${0}:00")
    return frame.select(whole.alias(" ".join(columns))).to_series()


def holds_dates(cells: pl.Series) -> bool:
    """Whether most cells are dates or times of day, and not plain numbers."""
    if cells.dtype != pl.String:
        return cells.dtype.is_temporal()
    cells = cells.drop_nulls().head(200)
    if not any(map(_PERHAPS_A_DATE.search, cells.gather_every(len(cells) // 20 + 1).str.head(80))):
        return False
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
    head: pl.Series,
    everything: Iterable[pl.Series],
    options: Options,
    like: TimeFormat | None = None,
    preamble: Sequence[str] = (),
) -> TimeFormat:
    """`everything` is read only as far as needed. `like`, the samples' format, guides their labels'."""
    zone = options.time_zone or "UTC"
    if not _is_zone(zone):
        raise FileError(f"--time-zone {zone} is not a known zone: use a name such as Europe/Berlin")
    stated = stated_zone(" ".join([head.name, *(line for line in preamble if "zone" in line.lower())]))

    def placed(found: TimeFormat) -> TimeFormat:
        return (
            replace(found, local=False, zone=stated[0], offset=stated[1]) if stated and found.local else found
        )

    if head.dtype.is_temporal():
        return placed(
            TimeFormat("typed", isinstance(head.dtype, pl.Datetime) and not head.dtype.time_zone, zone)
        )
    if not holds_dates(head) and finite_numbers(head).is_empty():
        cell = next(iter(head.drop_nulls()), None)
        raise FileError(
            f"{shorten(cell)} in column {head.name!r} is not a time: write it as 2024-03-05 14:11:05, with "
            "an offset such as +01:00 if any, or as a number; or name another column with --time-column"
        )
    if not holds_dates(head):
        unit = _unit(head, options, like)
        return placed(TimeFormat("number", unit == "excel", zone, unit, decimal_mark([head]) or "."))
    parts = dates.split(head)
    dated, zoned, unordered = parts.select(
        a=dates.has_date().any(), b=dates.has_zone().any(), c=dates.needs_order().any()
    ).row(0)
    if not dated:
        return TimeFormat("time of day")
    if len(unknown := parts.filter(~dates.has_zone())["zone"].drop_nulls()) > 1 and not options.time_zone:
        raise FileError(
            f"{unknown[0].upper()} in column {head.name!r} could be one of several zones: pass --time-zone"
        )
    day_first = _order(head, parts, everything, options, like) if unordered else None
    return placed(TimeFormat("text", not zoned, zone, day_first=day_first))


def stated_zone(header: str) -> tuple[str, int] | None:
    """The zone and the offset in a header such as `Time, GMT-05:00` or `Time (Europe/Berlin)`."""
    for found in _STATED_ZONE.finditer(header):
        if found["sign"]:
            return "UTC", int(found["sign"] + "60") * (int(found["hours"]) * 60 + int(found["minutes"] or 0))
        if found["name"] and _is_zone(found["name"]):
            return found["name"], 0
        if (short := (found["short"] or "").lower()) in dates.ZONE_HOURS:
            return "UTC", dates.ZONE_HOURS[short] * 3600
    return None


def show_time(seconds: float) -> str:
    """A time for people: a date if it can be one, and seconds otherwise."""
    if EPOCH_SECONDS <= seconds < 1e11:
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


def finite_numbers(head: pl.Series) -> pl.Series:
    numbers = to_numbers(head, decimal_mark([head]) or ".")
    return numbers.filter(numbers.is_finite())


def _is_zone(zone: str) -> bool:
    try:
        return bool(ZoneInfo(zone))
    except KeyError, ValueError, OSError:
        return False


def _order(
    head: pl.Series,
    parts: pl.DataFrame,
    everything: Iterable[pl.Series],
    options: Options,
    like: TimeFormat | None,
) -> bool:
    """Whether the day comes first. What the file proves wins over a flag, which may be for another file."""
    for cells in everything:
        days = cells.cast(pl.String).str.extract(r"\d+\D+\d+\D+\d+", 0).unique()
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
    numbers = finite_numbers(head).to_numpy()
    epochs = numbers[numbers > 3 * EPOCH_SECONDS]  # A clock may have been set only after many rows.
    size = float(np.median(np.abs(epochs if len(epochs) > 2 else numbers)))
    by_size = next((u for u in ("ns", "us", "ms", "s") if size >= EPOCH_SECONDS * _PER_SECOND[u] * 3), None)
    if stated := [_UNIT_NAMED[w] for w in re.findall(r"[^\W_]+", fold(head.name)) if w in _UNIT_NAMED]:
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
