"""Which columns give the time, and which only repeat it or count the rows."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from stream_fmm import column_names as names
from stream_fmm.files.cells import dates
from stream_fmm.files.cells.numbers import to_numbers
from stream_fmm.files.cells.times import PARTS, finite_numbers, holds_dates, joined, part_of, stated_zone
from stream_fmm.files.notes import Notes, listing
from stream_fmm.files.options import FileError
from stream_fmm.files.tables.base import Pieces, Table

# What a column of times can say, from least to most.
_PERHAPS, _RELATIVE, _LOCAL, _ABSOLUTE = range(1, 5)
_EPOCH_SCALES = (1, 1e3, 1e6, 1e9)
_COUNTS = {
    "#",
    "n",
    "i",
    "id",
    "idx",
    "index",
    "no",
    "nr",
    "num",
    "number",
    "seq",
    "sequence",
    "count",
    "counter",
}
_COUNTS |= {
    "cnt",
    "rec",
    "record",
    "row",
    "line",
    "sample",
    "scan",
    "entry",
    "packet",
    "frame",
    "point",
    "column",
}
_SETTING = re.compile(
    r"\W*(?:(?P<rate>(?:sampl\w*|scan|data)[ _]?(?:rate|freq\w*)|fs|rate)"
    r"|delta.?[xt]|dt|(?:\w+[ _]?)?(?:increment|interval)|sampl\w*[ _]?(?:time|period))\b"
    r"\D{1,20}?(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?![:\d])"
)
_SCALES = {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60, "khz": 1e3, "mhz": 1e6}


def time_columns(head: pl.DataFrame) -> list[str]:
    """The column that says most about the time, or those that give it together. Empty if there is none."""
    filled = [cells.name for cells in head if cells.count()]
    named, parts = names.matching(filled, names.TIME), {part_of(name): name for name in filled}
    grades: dict[tuple[str, ...], int]
    grades = {(name,): grade for name in dict.fromkeys(named + filled) if (grade := _grade(head[name]))}
    if pair := date_and_clock(head, [name for name, *_ in grades]):
        grades = {tuple(pair): _grade(joined(head, pair))} | grades
    if {"year", "month", "day"} <= parts.keys():
        grades[tuple(parts[part] for part in PARTS if part in parts)] = _LOCAL
    if not grades:
        return []
    distinct = {columns: joined(head, columns).n_unique() for columns in grades}

    def merit(columns: tuple[str, ...]) -> tuple[bool, bool, bool, int]:
        varies = distinct[columns] > min(4, max(distinct.values()) - 1)
        return varies, grades[columns] > _PERHAPS, len(columns) > 1 or is_timely(columns[0]), grades[columns]

    best = max(grades, key=merit)
    rivals = [columns[0] for columns in grades if merit(columns) == merit(best)]
    if len(rivals) > 1 and not merit(best)[2] and not names.is_blank(best[0]):
        raise FileError(f"which of {listing(rivals)} gives the time? Name it with --time-column")
    fraction = parts.get("ms")
    if fraction and fraction not in best and head[best[0]].dtype == pl.String:
        whole = joined(head, best).str.contains(r"\d:\d\d:\d\d$").any() and distinct[best] < head.height
        return [*best, fraction] if whole and (finite_numbers(head[fraction]) < 1000).all() else list(best)
    return list(best)


def date_and_clock(head: pl.DataFrame, candidates: list[str]) -> list[str]:
    """The first candidate that holds only dates and the first that holds only times of day, if there are both."""
    found: dict[tuple[bool, bool], str] = {}
    for name in candidates if len(candidates) > 1 else ():
        if head[name].dtype == pl.String:
            cells = head[name].drop_nulls().head(20)
            clock = dates.split("2000-01-01 " + cells)["hour"].count() > len(cells) / 2
            found.setdefault((clock, holds_dates(cells) and not dates.split(cells)["hour"].count()), name)
    day, hour = found.get((False, True)), found.get((True, False)) or found.get((True, True))
    return [day, hour] if day and hour else []


def is_timely(name: str) -> bool:
    return names.key(name) in names.TIME or not names.TIME_WORDS.isdisjoint(names.words(name))


def _grade(cells: pl.Series) -> int:
    name, dtype = cells.name, cells.dtype
    if holds_dates(cells):
        if dtype != pl.String:
            return _RELATIVE if dtype == pl.Duration else _LOCAL + bool(getattr(dtype, "time_zone", None))
        parts = dates.split(cells.drop_nulls().head(200))
        dated, zoned = parts.select(a=dates.has_date().any(), b=dates.has_zone().any()).row(0)
        return _LOCAL + bool(zoned or stated_zone(name)) if dated and parts["hour"].count() else _RELATIVE
    if (
        names.key(name) in (*names.CLOCK, *names.DATE, "ts", "millis", "micros")
        or names.split_unit(name)[0] == "t"
    ):
        grade = _RELATIVE
    elif is_timely(name) or name in ("column 1", "column 2") or part_of(name) == "second":
        grade = 0
    else:
        return 0
    if not len(numbers := finite_numbers(cells).to_numpy()):
        return _PERHAPS * bool(grade)
    if any(6e8 < np.median(numbers) / scale < 4e9 for scale in _EPOCH_SCALES):
        return _ABSOLUTE
    # A sensor called `T` or `cycle time` goes up and down.
    rises, falls = int((np.diff(numbers) > 0).sum()), int((np.diff(numbers) < 0).sum())
    return grade or _PERHAPS * bool(max(rises, falls) > max(20 * min(rises, falls), len(numbers) / 50))


def is_bookkeeping(cells: pl.Series, clock: pl.Series | None, leading: bool) -> bool:
    """Whether a column of numbers counts the rows, or is one more clock. `leading` columns precede the time."""
    words, unit = names.words(cells.name), names.split_unit(cells.name)[1]
    counts, timely = leading or not _COUNTS.isdisjoint(words), is_timely(cells.name) or unit in ("s", "ms")
    now = 0.0 if clock is None else clock.drop_nulls().head(1).sum()
    firsts = cells.head(9).cast(pl.Float64, strict=False).drop_nulls() if now > 6e8 else ()
    if any(abs(number / scale - now) < 86_400 for number in firsts for scale in _EPOCH_SCALES):
        return True
    if not (counts or timely):
        return False
    order = pl.Series(range(len(cells))) if clock is None else clock
    rows = pl.DataFrame({"order": order, "number": to_numbers(cells, ".")}).drop_nulls().drop_nans()
    rows = rows.unique("order", keep="first", maintain_order=True).sort("order", maintain_order=True)
    steps, gaps = np.diff(rows["number"]), np.diff(rows["order"])
    if len(steps) < 2:
        return False
    numbers = to_numbers(cells, ".")
    consecutive = numbers.n_unique() > 0.9 * len(cells) and (numbers.sort().diff() == 1).sum() > 0.8 * len(
        cells
    )
    if counts and not unit and (consecutive or (steps == 1).mean() > 0.8):
        return True
    # Hours of running stall while the machine rests, and so are a sensor.
    pace = np.median(steps / gaps)
    return bool(timely and (steps > 0).mean() > 0.9 and np.median(np.abs(steps / gaps - pace)) < 0.2 * pace)


def stated_step(preamble: list[str]) -> float | None:
    """The seconds between rows, from a setting such as `Delta_X 0.01` or `Sample rate: 2 kHz`."""
    for line in map(str.lower, preamble):
        if (found := _SETTING.match(line[:200])) and (text := found["number"]):
            if "," in text and "." not in text and line[: found.start("number")].rstrip().endswith(","):
                text = text.partition(",")[0]
            scale = next((_SCALES[word] for word in re.findall(r"[^\W\d_]+", line) if word in _SCALES), 1)
            if 0 < (number := float(text.replace(",", ".")) * scale) < 1e9:
                return 1 / number if found["rate"] else number
    return None


def stacked(table: Table) -> Table:
    """A table in which each sensor has a column of times to itself, as a long one. Any other stays as it is."""
    head = table.head
    starts = [index for index, cells in enumerate(head) if holds_dates(cells)]
    pairs = [(head.columns[index], head.columns[index + 1]) for index in starts if index + 1 < head.width]
    paired = len(pairs) == len(starts) > 1 and {
        b - a for a, b in pairwise([*starts, head.width // 2 * 2])
    } == {2}
    if not paired or starts[0] or all(head[time].equals(head[pairs[0][0]]) for time, _ in pairs):
        return table

    def stack(frame: pl.DataFrame) -> pl.DataFrame:
        parts = []
        for time, value in pairs:
            sensor, unit = names.split_unit(time if names.key(value) in ("", *names.VALUE) else value)
            own = frame.select(pl.col(time).alias(pairs[0][0]), sensor=pl.lit(sensor), value=pl.col(value))
            parts.append(own.drop_nulls(pairs[0][0]).with_columns(unit=pl.lit(unit, pl.String)))
        return pl.concat(parts, how="vertical_relaxed")

    def pieces(notes: Notes, floats: Collection[str]) -> Pieces:
        return ((stack(frame), done) for frame, done in table.pieces(notes, ()))

    description = f"{table.description}; each sensor has its own column of times"
    return replace(table, description=description, head=stack(head), pieces=pieces, first_row=None)
