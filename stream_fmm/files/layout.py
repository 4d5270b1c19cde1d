"""The role of each column: time, stream, sensor, value, quality or label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from stream_fmm import column_names as names
from stream_fmm.files import timing
from stream_fmm.files.cells.numbers import NO_READING, decimal_mark, read_cells, to_numbers
from stream_fmm.files.cells.times import PARTS, TimeFormat, holds_dates, infer_format, joined, part_of
from stream_fmm.files.notes import listing
from stream_fmm.files.options import FileError, Options, require
from stream_fmm.files.tables import Table
from stream_fmm.sensors import MAX_STATES

_INFLUX_OWN = ("result", "table", "_start", "_stop")
_IDENTITY = {"id", "uuid", "serial", "sn", "imei", "mac", "firmware", "version", "address", "addr"}
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "description", "operator", "user"}
_STATES = {"state", "status", "mode", "phase", "step"}
_QUALITY = {"quality", "qual", "qc", "q", "validity", "valid", "integrity", "dataintegrity", "flag", "flags"}


@dataclass(slots=True)
class Layout:
    """A file with `sensor` columns is long. Without them it is wide, and each of `values` is a sensor.

    With `one_value`, a row's value is in whichever of them is filled. Without `time`, rows are `step` seconds apart.
    """

    time: list[str]
    stream: list[str] = field(default_factory=list)
    sensor: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    label: str | None = None
    unit: str | None = None
    quality: dict[str, pl.Series] = field(default_factory=dict)
    """For a column of values, the first rows of the column that vets it."""
    unused: list[str] = field(default_factory=list)
    mark: str | None = None
    format: TimeFormat = field(default_factory=lambda: TimeFormat("number"))
    step: float | None = None
    one_value: bool = False
    influx: bool = False

    def roles(self) -> dict[str, list[str]]:
        return {
            "sensor": self.sensor,
            "value" if self.sensor else "sensors": self.values,
            "stream": self.stream,
            "unit": [self.unit] if self.unit else [],
            "quality": list(dict.fromkeys(cells.name for cells in self.quality.values())),
            "labels": [self.label] if self.label else [],
        }


def infer_layout(table: Table, options: Options) -> Layout:
    """Flags come first, then well-known names, then what the first rows hold."""
    head = table.head
    columns = _Columns(head, options)
    layout = Layout(
        time=columns.flagged("--time-column", *_split(options.time_column, head.columns)),
        stream=columns.flagged("--stream-column", *options.stream_column),
        sensor=columns.flagged("--sensor-column", options.sensor_column),
        values=columns.flagged("--value-column", *options.value_column),
        label=next(iter(columns.flagged("--label-column", options.label_column)), None),
        influx={"_time", "table"} <= set(head.columns),
    )
    _find_time(layout, columns, table, options)
    labels = columns.take(_label_columns(columns))
    layout.label = layout.label or next(iter(labels), None)
    vetting = columns.take([name for name in columns.free if _is_quality(head[name], columns.free)])
    _find_sensors(layout, columns)
    if not options.stream:
        _find_streams(layout, columns, bool(options.stream_column))
    if not layout.values:
        states = [name for name in columns.text() if not layout.sensor and _holds_states(name, head, layout)]
        usable = {*states, *columns.numeric()}
        layout.values = [name for name in columns.free if name in usable and not _identifies(head[name])]
    if not layout.values:
        raise FileError(
            f"no column of numbers was found beside the time, among {listing(head.columns)}: "
            "name one with --value-column"
        )
    layout.quality = {
        value: head[name] for name in vetting for value in _vetted(name, layout.values, head, vetting)
    }
    used = {*layout.time, *(name for role in layout.roles().values() for name in role)}
    layout.unused = [name for name in head.columns if name not in used and head[name].count()]
    layout.mark = options.decimal or decimal_mark(
        head[name][: 50 + 5000 // len(layout.values)] for name in layout.values
    )
    if layout.mark == "," and not decimal_mark(head[name] for name in layout.time):
        layout.format = replace(layout.format, mark=",")
    return layout


def _split(flag: str | None, columns: list[str]) -> list[str]:
    return [flag] if flag and names.find(flag, columns) else (flag or "").split("+")


class _Columns:
    """The columns that have no role yet."""

    def __init__(self, head: pl.DataFrame, options: Options) -> None:
        self.head = head
        ignored = {names.find(name, head.columns) for name in options.ignore}
        self.free = [name for name in head.columns if name not in ignored]
        self._numeric = {name for name in self.free if _holds_numbers(head[name])}

    def flagged(self, flag: str, *wanted: str | None) -> list[str]:
        return self.take([require(name, self.head.columns, flag) for name in wanted if name])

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


def _find_time(layout: Layout, columns: _Columns, table: Table, options: Options) -> None:
    """Choose the time, and set aside every other column that tells it or counts the rows."""
    head, clock = columns.head, None
    layout.time = layout.time or columns.take(timing.time_columns(head.select(columns.free)))
    if layout.time:
        cells = joined(head, layout.time)
        everything = (joined(frame, layout.time) for frame in table.frames())
        layout.format = infer_format(cells, everything, options, preamble=table.preamble)
        clock = layout.format.to_seconds(cells)
        columns.head = head.filter(clock.is_not_null()) if clock.count() else head
    elif step := (1 / options.rate if options.rate else timing.stated_step(table.preamble)):
        layout.step = step
    else:
        raise FileError(
            f"which of {listing(head.columns)} gives the time? Name it with --time-column, or if none does, "
            "pass --rate with the rows a second"
        )
    leading = head.columns[: head.columns.index(layout.time[0])] if layout.time else []
    columns.take(names.matching(columns.free, (*names.CLOCK, *names.DATE, *names.ROW_NUMBER)))
    parts = [name for name in columns.free if part_of(name) in PARTS and names.key(name) not in ("ms", "min")]
    dated = [name for name in columns.free if names.key(name) not in names.VALUE and holds_dates(head[name])]
    columns.take([*parts, *dated, *_INFLUX_OWN * layout.influx])
    spare = [name for name in columns.numeric() if timing.is_bookkeeping(head[name], clock, name in leading)]
    columns.take(spare if layout.values or spare != columns.numeric() or columns.text() else spare[:-1])


def _holds_numbers(cells: pl.Series) -> bool:
    """A column that is empty so far counts, since a slow sensor may start late."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    cells = cells.drop_nulls()
    if 2 * cells.cast(pl.Float64, strict=False).count() > len(cells):
        return True
    cells = cells.filter(~cells.str.contains(NO_READING)).head(500)
    if cells.str.contains(r"(?i)^\s*(true|false|on|off|yes|no)\s*$").all():
        return True
    for mark in ".,":
        numbers, words = read_cells(cells, mark)
        coded = words is not None and names.key(cells.name) in (*names.STREAM, *names.SENSOR)  # Such as `7A`.
        if not coded and (2 * numbers.count() >= len(cells) or numbers.n_unique() > MAX_STATES):
            return True
    return False


def _holds_states(name: str, head: pl.DataFrame, layout: Layout) -> bool:
    """Text that differs between streams and never within one, such as a site, is no state."""
    distinct = pl.col(name).drop_nulls().n_unique()
    within = head.group_by(layout.stream or pl.lit(0)).agg(distinct)[name].to_numpy().max()
    overall, remark = head.select(distinct).item(), not {*_REMARKS, "unit"}.isdisjoint(names.words(name))
    return not remark and overall <= min(MAX_STATES, head[name].count() / 2) and within >= min(2, overall)


def _identifies(cells: pl.Series) -> bool:
    """Whether a column is a serial number or its like. The motor current `Id` is not."""
    if re.search(r"(?i)\bserial|\bs/n\b", names.split_unit(cells.name)[0]):
        return True
    named = not _IDENTITY.isdisjoint(names.words(cells.name)[-1:])
    return named and (cells.n_unique() <= MAX_STATES or _holds_codes(cells, 2**63))


def _holds_codes(cells: pl.Series, limit: int) -> bool:
    numbers = to_numbers(cells, decimal_mark([cells]) or ".")
    return bool(((numbers == numbers.round()) & (numbers.abs() < limit)).all())


def _label_columns(columns: _Columns) -> list[str]:
    """Numbers under a name such as `activity` or `target` may be readings, unless they look like codes."""
    limits = {"label": 0, "labels": 0, "class": 0, "target": 2}
    return [
        name
        for name in names.matching(columns.free, names.LABEL)
        if not (limit := limits.get(names.key(name), 256))
        or name in columns.text()
        or (name in columns.numeric() and _holds_codes(columns.head[name], limit))
    ]


def _stem(name: str) -> list[str]:
    return [word for word in names.words(name) if word not in (*_QUALITY, "status", "code", "value", "data")]


def _is_quality(cells: pl.Series, columns: list[str]) -> bool:
    """`Air quality` is a sensor and `Pump status` a state, unless they hold OPC's words or codes."""
    words = set(names.words(cells.name))
    if words.isdisjoint({*_QUALITY, "status", "statuscode"}):
        return False
    texts = cells.drop_nulls().cast(pl.String)
    if texts.n_unique() > 12 or texts.is_empty():
        return False
    stem, sure = _stem(cells.name), not words.isdisjoint(_QUALITY - {"q", "flag", "flags"})
    paired = any(_stem(other) == stem for other in columns if other != cells.name) and bool(stem)
    texts = texts.replace({"0": "good"}) if texts.str.contains(r"^(192|2\d{9})").any() else texts
    opc = texts.str.contains(r"(?i)^\s*(good|bad|uncertain|(192|2\d{9})(\.0)?$)").sum() > 0.9 * len(texts)
    return (opc and "air" not in words) or (sure and not stem) or (paired and not words.isdisjoint(_QUALITY))


def _vetted(name: str, values: list[str], head: pl.DataFrame, vetting: list[str]) -> list[str]:
    """The values that share a quality's name; or else all, or if there are several, the one before it."""
    if named := [value for value in values if _stem(name) and _stem(value) == _stem(name)]:
        return named
    before = [value for value in head.columns[: head.columns.index(name)] if value in values]
    return values if len(vetting) == 1 or not before else before[-1:]


def _find_sensors(layout: Layout, columns: _Columns) -> None:
    """Decide between long and wide form."""
    head = columns.head
    typed = [name for name in columns.free if "value" in names.key(name) or name.endswith("_v")]
    exclusive = (
        len(typed) > 1 and head.select(pl.sum_horizontal(pl.col(typed).is_not_null()).max()).item() == 1
    )
    value = layout.values[:1] or (typed if exclusive else names.matching(columns.free, names.VALUE)[:1])
    named_value = bool(value) and names.key(value[0]) not in ("state", "v")
    numeric, text = columns.numeric(), [name for name in columns.text() if name not in value]
    if not layout.sensor:
        if named_value or len(numeric) == 1 or names.matching(text, ["entityid"]):
            numbered = [name for name in names.matching(numeric, names.SENSOR) if named_value]
            numbered = [name for name in numbered if _holds_codes(head[name], 2**53)]
            layout.sensor = columns.take_first(text + numbered, names.SENSOR)
        else:
            layout.sensor = columns.take_first(text, ["sensor", "sensorname", "sensortype"])
    numeric = [name for name in numeric if head[name].count()]
    unnamed = len(numeric) == 1 and all(map(names.is_blank, columns.free))
    if not layout.sensor and not layout.values and (unnamed or (named_value and numeric == value)):
        taken = names.matching(text, (*names.STREAM, *names.UNIT, *_STATES, *_REMARKS))
        before = head.columns[: head.columns.index(numeric[0])] if unnamed else text
        others = [name for name in text if name in before and name not in taken]
        if len(others) > 1:
            raise FileError(
                f"it is not clear which of {listing(others)} names the sensor: pass --sensor-column"
            )
        layout.sensor, value = columns.take(others), value or numeric
        named_value = True
    if layout.sensor:
        layout.unit = next(iter(columns.take_first(columns.text(), names.UNIT)), None)
        if not layout.values and (named_value or (value and columns.numeric() in ([], value))):
            layout.values, layout.one_value = columns.take(value), exclusive
    if layout.sensor == ["_field"] and "_measurement" in columns.free:
        several = head["_measurement"].n_unique() > 1 or (head["_field"] == "value").any()
        layout.sensor[:0] = columns.take(["_measurement"]) * several


def _find_streams(layout: Layout, columns: _Columns, given: bool) -> None:
    """A usual name comes first. While rows still share a time, the column that parts most of them is added."""
    head = columns.head
    if layout.influx and not given:  # As line protocol has it.
        tags = columns.free if layout.sensor else columns.text()
        tags = columns.take(sorted(name for name in tags if not name.startswith("_")))
        layout.stream = ["stream"] if "stream" in tags else tags
    if given or layout.influx:
        return
    # A column of numbers names the stream only if it is called an id: `pump` may be a switch.
    called = names.matching(columns.free, names.STREAM_ID)
    columns.take(
        [name for name in called if 1 < head[name].n_unique() == head.height and _identifies(head[name])]
    )
    ids = [name for name in columns.numeric() if name in called or _identifies(head[name])]
    ids = [name for name in ids if head[name].count() and _holds_codes(head[name], 2**63)]
    layout.stream = columns.take_first(columns.text() + ids, names.STREAM)
    ids += [
        name for name in names.matching(columns.numeric(), names.STREAM) if _holds_codes(head[name], 2**63)
    ]

    def distinct(*extra: str) -> int:
        return head.select(*layout.time, *layout.stream, *layout.sensor, *extra).n_unique()

    while layout.time and distinct() < 0.8 * head.height:
        parting = {name: distinct(name) for name in columns.text() + ids if name in columns.free}
        best = max(parting, key=parting.__getitem__, default=None)
        if best is None or parting[best] < 1.2 * distinct() or head[best].n_unique() == head.height:
            return
        layout.stream += columns.take([best])
