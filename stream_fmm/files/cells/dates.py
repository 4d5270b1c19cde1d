"""Dates and times of day in their usual spellings, which may differ from row to row."""

import polars as pl

_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = {name: str(number) for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_DATE = r"""
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    (?: (?<first>\d{4}|\d\d?|[a-z]{3,9}) (?<mark>[-/.\s年]) \s* (?<second>\d\d?|[a-z]{3,9}) [-/.,\s月]+
        (?<third>\d{4}|\d\d?) 日?
      | (?<packed>(?:19|20)\d\d[01]\d[0-3]\d) )
"""
_CLOCK = r"""
    (?<hour>\d\d?) [:.h] (?<minute>\d\d?) (?: [:.] (?<seconds>\d\d?) (?: [.,:] (?<fraction>\d+) )? )?
    \s* (?<half>[ap]m)?
"""
_ZONE = r"""
    (?<zone>[a-z]{1,5})? \s* (?: (?<sign>[-+]) (?<zone_hours>\d\d?) :? (?<zone_minutes>\d\d)? (?:\s*[a-z]{3,5})? )?
    (?: \s* [(\[] .* [)\]] )?
"""
_MOMENT = rf"(?x)^(?:{_DATE})? (?: (?:^|[-t_,@\s]+) {_CLOCK} \s* {_ZONE} )?$"
_RESPELLINGS = {
    r"^((?:19|20)\d{6})[t_ -]?(\d\d)(\d\d)(\d\d)": "${1} ${2}:${3}:${4}",
    r"(\d[t_ ]\d\d)-(\d\d)(?:-(\d\d))?([.,]\d+z?|z)?$": "${1}:${2}:${3}${4}",  # As in the name of a file.
    r":$": "",
    r"^\d\d?:\d\d\.\d+$": "0:${0}",  # A stopwatch's minutes and seconds.
    r"^((?:[a-z]+ )?[a-z]+ +\d\d?) (\d+:.*) (\d{4})$": "${1} ${3} ${2}",  # C and Java put the year last.
}
# The abbreviations that stand for one offset each. CST, IST and BST do not.
ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
}
ZONE_HOURS |= {
    "eest": 3,
    "msk": 3,
    "sgt": 8,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
}
ZONE_HOURS |= {"nzdt": 13, "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_MINUTE_WIDTH = len("2024-03-05 14:11")


def split(cells: pl.Series) -> pl.DataFrame:
    """The parts of each cell as text, or nulls."""
    tidy = pl.first().str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    for pattern, spelling in _RESPELLINGS.items():
        tidy = tidy.str.replace(_ascii(pattern), spelling)
    return cells.to_frame().select(tidy.str.extract_groups(_ascii(_MOMENT)).struct.unnest())


def _ascii(pattern: str) -> str:
    """Classes that cover all of Unicode take many times as long to compile."""
    return pattern.replace(r"\d", "[0-9]").replace(r"\s", r"\x20")


def has_date() -> pl.Expr:
    return pl.col("first").is_not_null() | pl.col("packed").is_not_null()


def has_zone() -> pl.Expr:
    return pl.col("zone").is_in(list(ZONE_HOURS)).fill_null(False) | pl.col("sign").is_not_null()


def needs_order() -> pl.Expr:
    """Whether a date starts with two small numbers, which could be the day and month either way round."""
    return (_whole("first") <= 31) & _whole("second").is_not_null() & (pl.col("first").str.len_bytes() <= 2)


def proven_order(parts: pl.DataFrame) -> bool | None:
    """True if some date can only be day first, False if only month first, and None if all are both."""
    day, month = (
        parts.filter(needs_order()).select(day=_whole("first").max(), month=_whole("second").max()).row(0)
    )
    return None if day is None or max(day, month) <= 12 else day > 12


def to_seconds(cells: pl.Series, day_first: bool, zone: str) -> pl.Series:
    """Epoch seconds, or null. A time of day with no date counts from midnight.

    Splitting text is slow, so where cells end in seconds each minute is split once, and those are added.
    """
    sample = cells.drop_nulls().head(1).str.slice(_MINUTE_WIDTH).str.extract(r"^:\d\d(?:\.\d+)?(\D.*)?$", 0)
    if sample.is_empty() or sample[0] is None:
        return _each_distinct(cells, day_first, zone)
    ending = sample[0].lstrip(":.0123456789")
    seconds = cells.str.slice(_MINUTE_WIDTH + 1).str.strip_suffix(ending).cast(pl.Float64, strict=False)
    starts = cells.str.slice(0, _MINUTE_WIDTH + 1).rle().struct.unnest()
    whole = starts["value"].str.extract(r"^.*[^:\d]\d\d?:\d\d:$", 0)
    minutes = _each_distinct(whole + ("00" + ending), day_first, zone)
    result = pl.Series(minutes.to_numpy().repeat(starts["len"].to_numpy()), nan_to_null=True) + seconds
    sound = result.is_not_null() & seconds.is_between(0, 61) & cells.str.ends_with(ending)
    others = (~sound.fill_null(False)).arg_true()
    return (
        result.scatter(others, _each_distinct(cells.gather(others), day_first, zone))
        if len(others)
        else result
    )


def _each_distinct(cells: pl.Series, day_first: bool, zone: str) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    seconds = _seconds(split(distinct).lazy(), day_first, zone)
    return cells.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)


def localize(moments: pl.Expr, zone: str) -> pl.Expr:
    """Place clock readings in a zone. One that its clocks skip is null, and one shown twice is the earlier."""
    return moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")


def _seconds(parts: pl.LazyFrame, day_first: bool, zone: str) -> pl.Series:
    hour, minute, seconds = (_whole(name).fill_null(0) for name in ("hour", "minute", "seconds"))
    hours = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    offset = _whole("zone_hours").fill_null(0) * 3600 + _whole("zone_minutes").fill_null(0) * 60
    parts = _with_day(parts, day_first).with_columns(
        clock=pl.when(hour <= 24, minute < 60, seconds <= 60).then(hours * 3600 + minute * 60 + seconds),
        offset=pl.when(pl.col("sign").is_null())
        .then(3600 * pl.col("zone").replace_strict(ZONE_HOURS, default=0))
        .otherwise(offset * (1 - 2 * (pl.col("sign") == "-"))),
    )
    reading = pl.col("day") * 86_400 + pl.col("clock")
    whole = (
        pl.when(~has_date())
        .then(pl.when(pl.col("hour").is_not_null()).then("clock"))
        .when(has_zone())
        .then(reading - pl.col("offset"))
        .otherwise(localize((reading * 1000).cast(pl.Datetime("ms")), zone).dt.epoch("s"))
    )
    fraction = ("0." + pl.col("fraction")).cast(pl.Float64, strict=False).fill_null(0)
    return parts.select(whole + fraction).collect(engine="in-memory").to_series()


def _with_day(parts: pl.LazyFrame, day_first: bool) -> pl.LazyFrame:
    """Add `day`, counted from 1970."""
    first, second, third = (_whole(name) for name in ("first", "second", "third"))
    parts = parts.with_columns(
        year_first=first.is_not_null() & ((pl.col("first").str.len_bytes() == 4) | (first > 31)),
        month_first=first.is_null() | (needs_order() & pl.lit(not day_first)),
    ).with_columns(
        year=pl.when("year_first").then(first).otherwise(third),
        month=pl.when("month_first").then("first").otherwise("second").str.head(3).replace(_MONTHS),
        day=pl.when("year_first").then(third).when("month_first").then(second).otherwise(first),
    )
    year = pl.col("year") + pl.when(pl.col("year") < 70).then(2000).when(pl.col("year") < 100).then(
        1900
    ).otherwise(0)
    packed = (year * 10_000 + _whole("month") * 100 + pl.when(pl.col("day") <= 31).then("day")).cast(
        pl.String
    )
    return parts.with_columns(
        day=pl.coalesce("packed", packed).str.to_date("%Y%m%d", strict=False).cast(pl.Int64)
    )


def _whole(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)
