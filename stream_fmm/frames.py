"""Samples, ranges and times as a notebook holds them: pandas or polars frames, and datetimes.

Neither library is imported until a frame is asked for.

>>> streams_of({"flow": (["2025-03-14T09:00Z"], [8.1])})
{None: {'flow': (array([1.7419428e+09]), array([8.1]))}}
>>> ranges_of([(0, 60, "normal"), (60, None, "leak")])[1]
Range(start=60.0, end=None, label='leak', stream=None, note=None)
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fmm import column_names as names
from stream_fmm.errors import InputError

type Column = NDArray[Any]
type Samples = dict[str, tuple[Any, Column]]
"""Each sensor's times in epoch seconds, or the time of its first value, and its floats or its `str` objects."""

_TIME_FIELDS = ("time", "start", "end", "since", "at", "opened", "closed")


class Range(NamedTuple):
    """A labelled stretch of time. With no end, it lasts until the next label."""

    start: float
    end: float | None
    label: Any
    stream: str | None = None
    note: str | None = None


def is_frame(data: object) -> bool:
    return _library(data) is not None and hasattr(data, "columns")


def is_missing(cell: Any) -> bool:
    """Whether a cell is None, NaN, NaT or pandas' NA."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def seconds(time: Any) -> Any:
    """Epoch seconds for a number, a datetime or ISO 8601 text, and an array of them for a column of those.

    A time with no zone is UTC, and a duration gives its length. A missing time is None, or NaN in an array.
    """
    if isinstance(time, int | float):
        return float(time)
    try:
        if np.ndim(time) == 0:
            return None if is_missing(time) else _one_time(time)
        cells = _array(time)
        if cells.dtype.kind in "mM":
            elapsed = cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells
            whole = elapsed.astype("m8[s]")
            return whole / np.timedelta64(1, "s") + (elapsed - whole) / np.timedelta64(1, "s")
        if cells.dtype.kind in "OU":
            return np.array([math.nan if is_missing(cell) else _one_time(cell) for cell in cells.tolist()])
        return np.asarray(cells, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a time must be epoch seconds, a datetime or ISO 8601 text: {error}") from error


def streams_of(data: Any) -> dict[str | None, Samples]:
    """Each stream's samples, under None where no column names the stream.

    `data` is a frame, wide or long, or maps each sensor to `(times, values)` or to a pandas series. A frame's
    rows are put in time order, its empty cells are not samples, and its label column is not a sensor.
    """
    if isinstance(data, Mapping):
        return {None: {sensor: _pair(sensor, column) for sensor, column in data.items()}}
    columns = _columns(data)
    times = _take_times(columns)
    _take(columns, names.LABEL if names.matching(_texts(columns), names.LABEL) else ("label", "class"))
    sensors = None
    if names.matching(columns, names.SENSOR) and (value := names.matching(columns, names.VALUE)):
        sensors = _take(columns, names.SENSOR)
    streams: dict[str | None, Samples] = {}
    for stream, rows in _groups(_take_streams(columns), np.argsort(times, kind="stable")):
        if sensors is None:
            picked = [(name, rows, cells) for name, cells in columns.items() if cells.dtype.kind not in "mM"]
        else:
            picked = [(str(name), own, columns[value[0]]) for name, own in _groups(sensors, rows)]
        streams[stream] = {}
        for name, own, cells in picked:
            values = _values(cells[own])
            if (present := values == values).any():
                streams[stream][name] = times[own][present], values[present]
    return streams


def samples_of(data: Any) -> Samples:
    """As `streams_of`, for a caller that takes one stream."""
    streams = streams_of(data)
    if len(streams) > 1:
        raise InputError(f"the frame holds {len(streams)} streams: pass the rows of one at a time")
    return next(iter(streams.values()), {})


def ranges_of(data: Any) -> list[Range]:
    """The labelled ranges of a frame, or of a list of mappings or of `(start, end, label[, stream])`.

    A missing label means unlabelled. In a frame of samples, a row's label lasts until the next row.
    """
    if is_frame(data):
        columns = _columns(data)
        if not names.matching(columns, names.START):
            return list(_runs(columns))
        data = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [one for one in map(_range, data) if one.label is not None]


def to_frame(records: Iterable[Mapping[str, Any]], like: Any = None) -> Any:
    """Records as a pandas frame if `like` is one, and as a polars frame otherwise.

    A nested mapping gives columns such as `probabilities.leak`. Times are datetimes if those of `like` are.
    """
    rows = [dict(_flatten(record)) for record in records]
    columns = {key: [row.get(key) for row in rows] for key in dict.fromkeys(k for row in rows for k in row)}
    dated, zone = _zone(like)
    times = [key for key in _TIME_FIELDS if dated and key in columns]
    stamps = {key: np.round(np.array(columns[key], np.float64) * 1e6).astype("M8[us]") for key in times}
    frame = import_module(_library(like) or "polars")
    if _library(like) == "pandas":
        frame = frame.DataFrame(columns | stamps)
        return frame.assign(**{k: frame[k].dt.tz_localize("UTC").dt.tz_convert(zone) for k in times})
    frame = frame.DataFrame(columns | stamps, strict=False)
    return frame.with_columns(frame[key].dt.convert_time_zone(zone) for key in times if zone)


def _library(data: object) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((package for package in packages if package in ("pandas", "polars")), None)


def _zone(like: Any) -> tuple[bool, Any]:
    """Whether a frame's times are datetimes, and their zone."""
    if is_frame(like):
        for kind in [*([like.index.dtype] if _library(like) == "pandas" else []), *like.dtypes]:
            if str(kind).lower().startswith("datetime"):
                return True, getattr(kind, "tz", None) or getattr(kind, "time_zone", None)
    return False, None


def _flatten(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _one_time(time: Any) -> float:
    if isinstance(time, np.datetime64 | np.timedelta64):
        return float(seconds(np.array([time]))[0])
    if isinstance(time, timedelta):
        return time.total_seconds()
    if isinstance(time, str):
        time = float(time) if time.replace(".", "", 1).isdecimal() else datetime.fromisoformat(time)
    elif isinstance(time, date) and not isinstance(time, datetime):
        time = datetime(time.year, time.month, time.day)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if isinstance(time, datetime) else float(time)


def _array(column: Any) -> Column:
    """A column of any library. pandas would give times that have a zone as objects."""
    zoned = getattr(getattr(column, "dtype", None), "tz", None) is not None
    return np.asarray(column.to_numpy("M8[ns]") if zoned else column)


def _values(column: Any) -> Column:
    """Floats where most cells are numbers, and otherwise `str` objects. A missing cell is NaN in both."""
    cells = _array(column)
    if cells.dtype.kind not in "OU":
        return np.asarray(cells, np.float64)
    texts = [math.nan if is_missing(cell) or cell == "" else cell for cell in cells.tolist()]
    numbers = np.array([_number(cell) for cell in texts], np.float64)
    if 2 * np.count_nonzero(numbers == numbers) >= sum(cell == cell for cell in texts):
        return numbers
    return np.array([str(cell) if cell == cell else cell for cell in texts], object)


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except TypeError, ValueError:
        return math.nan


def _pair(sensor: str, column: Any) -> tuple[Any, Column]:
    if _library(column) == "pandas":
        column = column.index, column
    try:
        times, values = column
        return seconds(times), _values(values if np.ndim(values) else [values])
    except (TypeError, ValueError) as error:
        raise InputError(f"{sensor!r} needs (times, values): {error}") from error


def _columns(frame: Any) -> dict[str, Column]:
    """A frame's columns. A pandas index is among them unless it only numbers the rows."""
    if not is_frame(frame):
        raise InputError(f"expected a pandas or polars frame, or a mapping, not {type(frame).__name__}")
    if hasattr(frame, "collect_schema"):
        frame = frame.lazy().collect()
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError("two columns of the frame have one name: rename or drop one")
    columns = {str(name): _array(frame[name]) for name in frame.columns}
    for level, name in enumerate(frame.index.names if _library(frame) == "pandas" else ()):
        cells = _array(frame.index.get_level_values(level))
        if name is not None or cells.dtype.kind in "mMf":
            columns.setdefault("time" if name is None else str(name), cells)
    return columns


def _texts(columns: dict[str, Column]) -> list[str]:
    return [name for name, cells in columns.items() if cells.dtype.kind in "OU"]


def _take(columns: dict[str, Column], known: Sequence[str]) -> Column | None:
    return next((columns.pop(name) for name in names.matching(columns, known)), None)


def _take_times(columns: dict[str, Column]) -> Column:
    named = names.matching(columns, names.TIME)
    dated = [name for name in (*named, *columns) if columns[name].dtype.kind == "M"]
    if not (found := dated or named or [name for name in columns if columns[name].dtype.kind == "m"]):
        raise InputError("the frame has no times: give it a DatetimeIndex, or a column named 'time'")
    times: Column = seconds(columns.pop(found[0]))
    for name in names.matching(columns, (*names.CLOCK, *names.ROW_NUMBER)):
        del columns[name]
    return times


def _take_streams(columns: dict[str, Column]) -> Column | None:
    """A column of numbers names the stream only if it is called an id: `pump` may be a switch."""
    return _take(columns, names.STREAM if names.matching(_texts(columns), names.STREAM) else names.STREAM_ID)


def _groups(keys: Column | None, rows: Column) -> Iterable[tuple[str | None, Column]]:
    if keys is None or not len(rows):
        return [(None, rows)]
    groups: dict[Any, list[int]] = {}
    for row, key in zip(rows.tolist(), keys[rows].tolist(), strict=True):
        groups.setdefault(None if is_missing(key) else key, []).append(row)
    if None in groups:
        raise InputError(f"row {groups[None][0]} of the frame names no stream or no sensor: fill or drop it")
    return [(str(_label(key)), np.array(own)) for key, own in groups.items()]


def _label(cell: Any) -> Any:
    """A plain value. Whole numbers come as floats from a column that has gaps."""
    if is_missing(cell) or cell == "":
        return None
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _range(row: Any) -> Range:
    if isinstance(row, Mapping):
        roles = names.START, names.END, names.LABEL, names.STREAM, ("note",)
        found = [names.matching(map(str, row), known) for known in roles]
        row = [row[keys[0]] if keys else None for keys in found] if found[2] else ()
    if not isinstance(row, Sequence) or not 3 <= len(row) <= 5 or (start := seconds(row[0])) is None:
        raise InputError("a range needs a start, an end or None, and a label")
    label, stream, note = map(_label, [*row[2:], None, None][:3])
    end = None if is_missing(row[1]) else seconds(row[1])
    return Range(start, end, label, None if stream is None else str(stream), note)


def _runs(columns: dict[str, Column]) -> Iterator[Range]:
    times, labels = _take_times(columns), _take(columns, names.LABEL)
    if labels is None:
        raise InputError("ranges need the columns start, end and label, or a time and a label")
    for stream, rows in _groups(
        _take_streams(columns), np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    ):
        gaps = np.diff(np.unique(times[rows]))
        marks = np.array([_label(cell) for cell in labels[rows].tolist()], object)
        for start, end, label in runs(times[rows], marks, float(np.median(gaps)) if len(gaps) else 0.0):
            if label is not None and end > start:
                yield Range(start, end, label, stream)


def runs(times: Column, marks: Column, period: float) -> Iterator[tuple[float, float, Any]]:
    """The start, end and mark of each run of rows. It lasts until the next row, but not across a pause."""
    firsts = np.flatnonzero(np.append(True, marks[1:] != marks[:-1])[: len(marks)])
    lasts, nexts = times[np.append(firsts, len(times))[1:] - 1], np.append(times[firsts], math.inf)[1:]
    ends = np.where(nexts - lasts <= 2 * period, nexts, np.round(lasts + period, 6))
    return zip(times[firsts].tolist(), ends.tolist(), marks[firsts].tolist(), strict=True)
