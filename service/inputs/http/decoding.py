"""Large bodies, in JSON or Arrow, as the plain values that a schema checks. A sensor's numbers come as arrays."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import simdjson
from pydantic_core import from_json

from service.inputs.http.call import MOST_VALUES, check_value_count
from service.messages.errors import Refusal, TooLarge
from service.schemas.samples import MOST_SENSORS_SENT
from stream_fmm.arrays import Floats, Ints
from stream_fmm.frames import seconds

_ARROW_MARK = b"\xff\xff\xff\xff"
_COLUMN_DEPTH = 3
_ITEMS_AT_ONCE = 5_000
_VIEW = pa.string_view().id
_TEXT = {pa.string().id, pa.large_string().id, _VIEW}
_NUMBERS = {pa.from_numpy_dtype(np.dtype(code)).id: code for code in "bhiqBHIQefd"} | {
    pa.timestamp("s").id: ""
}
_MOST_GROWTH = 8
_COLUMNS = {"sensor", "t", "t0", "v", "text"}
# Positions of fields in Arrow's Message.fbs.
_HEADER, _COMPRESSION = 2, 3


def decode_samples(body: bytes) -> object:
    if body.startswith(_ARROW_MARK):
        try:
            return {"sensors": _arrow_sensors(body)}
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise Refusal(f"body: it is not a sound Arrow IPC stream ({str(error)[:200]})") from None
    return decode_json(body)


def decode_json(body: bytes) -> object:
    check_value_count(body)
    try:
        document = simdjson.Parser().parse(body)
    except ValueError, RuntimeError:
        try:
            document = from_json(body)  # It also takes NaN and huge numbers, and says where a fault is.
        except ValueError as error:
            raise Refusal(f"body: Invalid JSON: {error}") from None
    return _unbox(document, _COLUMN_DEPTH)


def _unbox(value: Any, depth: int) -> object:
    kind = type(value)
    if kind is simdjson.Object or kind is dict:
        if not depth:
            return {}
        if len(value) > (MOST_SENSORS_SENT if depth == _COLUMN_DEPTH - 1 else 64):
            raise Refusal(
                f"body: an object has {len(value)} fields, and the limit is {MOST_SENSORS_SENT} sensors"
            )
        return {key: _unbox(value[key], depth - 1) for key in value}
    if kind is simdjson.Array and not depth and (count := len(value)):
        with suppress(TypeError, ValueError):
            numbers = np.frombuffer(value.as_buffer(of_type="d"))
            if len(numbers) == count and type(value[0]) is not kind:  # Nested arrays come flattened.
                return numbers
    if kind is simdjson.Array or kind is list:
        # A long array is converted and checked in pieces, so that other threads get their turn.
        pieces = (value[first : first + _ITEMS_AT_ONCE] for first in range(0, len(value), _ITEMS_AT_ONCE))
        return value[:] if len(value) <= _ITEMS_AT_ONCE else (item for piece in pieces for item in piece)
    return value


def _arrow_sensors(body: bytes) -> dict[str, dict[str, Any]]:
    """A row is a sensor: its name, `t` or `t0`, and its values in `v`, or in `text` if they are states."""
    # Unlike `read_schema` and `read_record_batch`, the stream's reader checks what each message holds.
    reader = pa.ipc.open_stream(body)
    for number, message in enumerate(pa.ipc.MessageReader.open_stream(body)):
        if number > MOST_SENSORS_SENT:
            raise Refusal(f"body: it has more than {MOST_SENSORS_SENT} batches")
        if number and (message.type != "record batch" or _is_compressed(message.metadata)):
            raise Refusal("body: write Arrow with no dictionaries or compression; gzip the body if need be")
    names = reader.schema.names
    if not set(names) <= _COLUMNS or len(set(names)) < len(names):
        raise Refusal("body: its columns must be `sensor`, `t` or `t0`, and `v` or `text`")
    sensors: dict[str, dict[str, Any]] = {}
    for batch in reader:
        if len(sensors) + batch.num_rows > MOST_SENSORS_SENT:
            raise Refusal(f"body: give one row for each sensor, and at most {MOST_SENSORS_SENT}")
        columns = {name: _cells(name, column) for name, column in zip(names, batch.columns, strict=True)}
        for row, sensor in enumerate(columns.pop("sensor", [None])):
            if not isinstance(sensor, str) or sensor in sensors:
                raise Refusal("sensor: each row needs a name of its own in this column")
            sensors[sensor] = {
                "v" if name == "text" else name: cell
                for name, cells in columns.items()
                if (cell := cells[row]) is not None
            }
    return sensors


def _is_compressed(metadata: pa.Buffer) -> bool:
    """Arrow would unpack it to any size, and offers no way to ask, so this follows the flatbuffer's offsets."""

    def read(layout: str, at: int) -> int:
        return int(struct.unpack_from(layout, metadata, at)[0])

    def offset(table: int, field: int) -> int:
        offsets = table - read("<i", table)
        return read("<H", offsets + 4 + 2 * field) if 4 + 2 * field < read("<H", offsets) else 0

    header = read("<I", 0) + offset(read("<I", 0), _HEADER)
    return header == read("<I", 0) or bool(offset(header + read("<I", header), _COMPRESSION))


def _cells(name: str, column: pa.Array) -> list[Any]:
    """A value or an array for each row, or None. Times are in seconds, and a null number is NaN."""
    nested = isinstance(column, pa.ListArray | pa.LargeListArray)
    column.validate()
    items = column.values if nested else column
    kind = items.type
    text = kind.id in _TEXT and name not in ("t", "t0")
    if not text and kind.id not in _NUMBERS:
        raise Refusal(f"{name}: its type is {str(kind)[:80]}; /docs has the columns and their types")
    if len(items) > MOST_VALUES:
        raise TooLarge(f"body: it has more than {MOST_VALUES} values; split it")
    if kind.id == _VIEW and len(items):  # Views may all show one long text. Each begins with its length.
        lengths = np.frombuffer(items.buffers()[1], "I", 4 * len(items))[::4]
        if lengths.sum() > _MOST_GROWTH * items.get_total_buffer_size():
            raise Refusal(f"{name}: it repeats long texts; write them as plain strings")
    column.validate(full=True)
    # `to_numpy` would import pandas where that is installed, which would hold up the server for a second.
    values = np.array(items.to_pylist(), object) if text else _numbers(items)
    cells: list[Any] = (
        [values[a:b] for a, b in pairwise(column.offsets.to_pylist())] if nested else values.tolist()
    )
    for row in _nulls(column):
        cells[row] = None
    return cells


def _numbers(array: pa.Array) -> Floats:
    kind = array.type
    numbers = np.frombuffer(array.buffers()[1] or b"", _NUMBERS[kind.id] or f"M8[{kind.unit}]", len(array))
    with np.errstate(all="ignore"):  # Any bits may come, signalling NaNs among them.
        floats: Floats = seconds(numbers) if numbers.dtype.kind == "M" else numbers.astype(np.float64)
    if array.null_count:
        floats[_nulls(array)] = np.nan
    return floats


def _nulls(array: pa.Array) -> Sequence[int] | Ints:
    if not array.null_count:
        return ()
    valid = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), count=len(array), bitorder="little")
    return np.flatnonzero(valid == 0)
