"""The role of each column: time, stream, sensor, value or label."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from stream_fmm.files import names
from stream_fmm.files.cells import dates
from stream_fmm.files.cells.numbers import decimal_mark, to_numbers
from stream_fmm.files.cells.times import holds_dates, joined
from stream_fmm.files.notes import listing
from stream_fmm.files.options import FileError, Options

# What a sensor shows while it has no reading. Such a cell does not make its column one of text.
_NO_READING = r"(?i)^\W*(n/?a|nan|null|none|unavailable|unknown|bad|error|#.*)?\W*$"
_INFLUX_OWN = ("result", "table", "_start", "_stop")


@dataclass(slots=True)
class Layout:
    """A file with `sensor` columns is long. Without them it is wide, and each of `values` is a sensor."""

    time: list[str]
    stream: list[str] = field(default_factory=list)
    sensor: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    label: str | None = None
    unit: str | None = None
    quality: str | None = None
    unused: list[str] = field(default_factory=list)
    mark: str | None = None

    def __str__(self) -> str:
        roles = {
            "sensor": self.sensor,
            "value" if self.sensor else "sensors": [name for name in self.values if not names.is_blank(name)],
            "stream": self.stream,
            "unit": [self.unit] if self.unit else [],
            "quality": [self.quality] if self.quality else [],
        }
        parts = [f"{role} in {listing(columns)}" for role, columns in roles.items() if columns]
        return f"{'long' if self.sensor else 'wide'} form: " + "; ".join(parts)


def infer_layout(head: pl.DataFrame, options: Options) -> Layout:
    """Flags come first, then well-known names, then what the first rows hold."""
    columns = _Columns(head, options)
    layout = Layout(
        time=columns.flagged("--time-column", *(options.time_column or "").split("+")),
        stream=columns.flagged("--stream-column", *options.stream_column),
        sensor=columns.flagged("--sensor-column", options.sensor_column),
        values=columns.flagged("--value-column", *options.value_column),
        label=next(iter(columns.flagged("--label-column", options.label_column)), None),
    )
    layout.time = layout.time or columns.take(_time_columns(head.select(columns.free)))
    influx = {"_time", "table"} <= set(head.columns)
    columns.take(names.matching(columns.free, (*names.CLOCK, *names.DATE, *names.ROW_NUMBER)))
    columns.take([name for name in columns.free if influx and name in _INFLUX_OWN])
    labels = columns.take(_label_columns(columns))
    layout.label = layout.label or next(iter(labels), None)
    _find_sensors(layout, columns)
    if not layout.stream and not options.stream:
        layout.stream = _stream_columns(columns)
        if influx and not layout.stream:
            layout.stream = columns.take([name for name in columns.text() if not name.startswith("_")])
    layout.values = layout.values or columns.take(columns.numeric())
    if not layout.values:
        raise FileError(
            f"no column of numbers was found beside the time, among {listing(head.columns)}: "
            "name one with --value-column"
        )
    if not options.stream and not options.stream_column:
        _tell_rows_apart(layout, columns)
    used = {
        *layout.time,
        *layout.stream,
        *layout.sensor,
        *layout.values,
        layout.label,
        layout.unit,
        layout.quality,
    }
    layout.unused = [name for name in head.columns if name not in used and head[name].count()]
    layout.mark = options.decimal or decimal_mark(head[name] for name in layout.values)
    return layout


def _time_columns(head: pl.DataFrame) -> list[str]:
    """The column that gives the time, or a date column and a time-of-day column."""
    named = [name for name in names.matching(head.columns, names.TIME) if head[name].count()]
    if not named or names.key(named[0]) not in names.CLOCK:
        dated = [name for name in head.columns if holds_dates(head[name])]
        hinted = [name for name in head.columns if "time" in names.key(name)]
        named = [name for name in named if name in dated] or dated or named or hinted
        if len(named) != 1 and not names.matching(named, names.TIME) and not date_and_clock(head, named):
            raise FileError(
                f"which of {listing(named or head.columns)} gives the time? Name it with --time-column"
            )
    # A column of dates says more than one of numbers, whose origin and unit are anybody's guess.
    dated = [name for name in names.matching(named, names.CLOCK) if holds_dates(head[name])]
    return date_and_clock(head, named) or (dated + named)[:1]


def date_and_clock(head: pl.DataFrame, candidates: list[str]) -> list[str]:
    """The first two candidates, if one holds only dates and the other only times of day."""
    texts = [name for name in candidates[:2] if head[name].dtype == pl.String]
    for pair in (texts, texts[::-1]) if len(texts) == 2 else ():
        rows = head.select(pair).drop_nulls().head(20)
        alone, together = dates.split(rows[pair[0]]), dates.split(joined(rows, pair))
        if not alone["hour"].count() and together.select(dates.has_date().any()).item():
            return pair
    return []


class _Columns:
    """The columns that have no role yet."""

    def __init__(self, head: pl.DataFrame, options: Options) -> None:
        self.head = head
        ignored = {names.find(name, head.columns) for name in options.ignore}
        self.free = [name for name in head.columns if name not in ignored]
        self._numeric = {name for name in self.free if _holds_numbers(head[name])}

    def flagged(self, flag: str, *wanted: str | None) -> list[str]:
        return self.take([names.require(name, self.head.columns, flag) for name in wanted if name])

    def take(self, chosen: list[str]) -> list[str]:
        self.free = [name for name in self.free if name not in chosen]
        return chosen

    def take_first(self, among: list[str], known: Sequence[str]) -> list[str]:
        return self.take(names.matching(among, known)[:1])

    def numeric(self) -> list[str]:
        return [name for name in self.free if name in self._numeric]

    def text(self) -> list[str]:
        return [
            name for name in self.free if name not in self._numeric and self.head[name].dtype == pl.String
        ]


def _holds_numbers(cells: pl.Series) -> bool:
    """A column that is empty so far counts, since a slow sensor may start late."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    cells = cells.drop_nulls()
    if 2 * cells.cast(pl.Float64, strict=False).count() > len(cells):
        return True
    cells = cells.filter(~cells.str.contains(_NO_READING))
    return any(2 * to_numbers(cells, mark).count() >= len(cells) for mark in ".,")


def _label_columns(columns: _Columns) -> list[str]:
    """Numbers under a name such as `activity` or `target` may be readings, unless they look like codes."""
    measured = [
        name
        for name in names.matching(columns.numeric(), names.LABEL)
        if names.key(name) not in ("label", "labels", "class")
    ]
    codes = [
        name
        for name in measured
        if _holds_codes(columns.head[name], 2 if names.key(name) == "target" else 256)
    ]
    return names.matching(
        [name for name in columns.free if name in codes or name not in measured], names.LABEL
    )


def _holds_codes(cells: pl.Series, limit: int) -> bool:
    numbers = to_numbers(cells, ".")
    return bool(((numbers == numbers.round()) & (numbers.abs() < limit)).all())


def _find_sensors(layout: Layout, columns: _Columns) -> None:
    """Decide between long and wide form."""
    value = layout.values[:1] or names.matching(columns.free, names.VALUE)[:1]
    named_value = bool(value) and names.key(value[0]) not in ("state", "v")
    if not layout.sensor:
        text = [name for name in columns.text() if name not in value]
        if named_value or len(columns.numeric()) == 1 or names.matching(text, ["entityid"]):
            numbered = [name for name in names.matching(columns.numeric(), names.SENSOR) if named_value]
            numbered = [name for name in numbered if _holds_codes(columns.head[name], 2**53)]
            layout.sensor = columns.take_first(text + numbered, names.SENSOR)
        else:
            layout.sensor = columns.take_first(text, ["sensor", "sensorname", "sensortype"])
    if not layout.sensor and named_value and not layout.values and columns.numeric() == value:
        taken = names.matching(columns.free, (*names.STREAM, *names.UNIT, *names.QUALITY))
        others = [name for name in columns.text() if name not in taken]
        if len(others) > 1:
            raise FileError(
                f"it is not clear which of {listing(others)} names the sensor: pass --sensor-column"
            )
        layout.sensor = columns.take(others)
    if layout.sensor:
        layout.unit = next(iter(columns.take_first(columns.text(), names.UNIT)), None)
        layout.quality = next(iter(columns.take_first(columns.free, names.QUALITY)), None)
        if named_value or (value and columns.numeric() in ([], value)):
            layout.values = layout.values or columns.take(value)


def _stream_columns(columns: _Columns) -> list[str]:
    """A column of numbers names the stream only if it is called an id: `pump` may be a switch."""
    head, ids = columns.head, names.matching(columns.numeric(), names.STREAM_ID)
    columns.take([name for name in ids if 1 < head[name].n_unique() == head.height])  # Row numbers.
    ids = [name for name in ids if name in columns.free and head[name].count()]
    return columns.take_first(columns.text() + ids, names.STREAM)


def _tell_rows_apart(layout: Layout, columns: _Columns) -> None:
    """While rows share a time, take the column that parts the most of them as one more name of the stream."""
    head = columns.head.filter(joined(columns.head, layout.time).is_not_null())

    def distinct(*extra: str) -> int:
        return head.select(*layout.time, *layout.stream, *layout.sensor, *extra).n_unique()

    while distinct() < 0.8 * head.height:
        best = max(columns.text(), key=distinct, default=None)
        if best is None or distinct(best) < 1.2 * distinct() or head[best].n_unique() == head.height:
            return
        if best == "_measurement":
            layout.sensor[:0] = columns.take([best])
        else:
            layout.stream += columns.take([best])
