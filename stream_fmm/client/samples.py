"""Samples on their way to the server: in Arrow's binary form, and in halves if they are too many."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stream_fmm import frames
from stream_fmm.errors import InputError
from stream_fmm.frames import Column, Samples
from stream_fmm.replies import SamplesReply

ARROW = "application/vnd.apache.arrow.stream"


def read(data: Any) -> Samples:
    """Take what `frames.samples_of` does, and the API's own `{"t": ..., "v": ...}` for a sensor."""
    if isinstance(data, Mapping):
        data = {
            sensor: (own.get("t", own.get("t0")), own.get("v")) if isinstance(own, Mapping) else own
            for sensor, own in data.items()
        }
    samples = frames.samples_of(data)
    for sensor, (times, values) in samples.items():
        if times is None or values.ndim != 1 or np.shape(times) not in ((), values.shape):
            raise InputError(f"{sensor!r} needs a list of values, with a time for each or that of the first")
    return samples


def to_arrow(samples: Samples) -> bytes:
    """The arrays are made from buffers, since `pa.array` would first import pandas where that is installed."""
    rows = [
        {"t" if np.ndim(times) else "t0": times, "text" if values.dtype == object else "v": values}
        for times, values in samples.values()
    ]
    arrays = {"sensor": _texts(list(map(str, samples)))}
    for name in dict.fromkeys(name for row in rows for name in row):
        present, cells = (
            [name in row for row in rows],
            [row.get(name, 0.0 if name == "t0" else []) for row in rows],
        )
        if name == "t0":
            arrays[name] = _array(pa.float64(), present, np.array(cells))
        else:
            flat = np.concatenate(cells)
            items = _texts(flat.tolist()) if name == "text" else _array(pa.float64(), len(flat), flat)
            arrays[name] = _array(pa.list_(items.type), present, _offsets(cells), children=[items])
    batch, sink = pa.RecordBatch.from_arrays(list(arrays.values()), list(arrays)), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def _array(kind: pa.DataType, present: list[bool] | int, *buffers: Any, **options: Any) -> pa.Array:
    """`present` says which items are not null, or else counts them all."""
    if isinstance(present, int):
        return pa.Array.from_buffers(kind, present, [None, *map(pa.py_buffer, buffers)], **options)
    buffers = np.packbits(np.array(present, bool), bitorder="little"), *buffers
    return pa.Array.from_buffers(kind, len(present), list(map(pa.py_buffer, buffers)), **options)


def _texts(cells: list[Any]) -> pa.Array:
    encoded = [cell.encode() if isinstance(cell, str) else b"" for cell in cells]
    return _array(
        pa.string(), [isinstance(cell, str) for cell in cells], _offsets(encoded), b"".join(encoded)
    )


def _offsets(cells: list[Any]) -> Column:
    return np.cumsum([0, *map(len, cells)], dtype=np.int32)


def halves(samples: Samples) -> tuple[Samples, Samples] | None:
    """The earlier samples and the later, or None if time does not part them. Each needs a time of its own."""
    times = np.concatenate([[], *(times for times, _ in samples.values())])
    if len(times := times[np.isfinite(times)]) == 0 or times.min() == times.max():
        return None
    middle = max(np.median(times), np.nextafter(times.min(), np.inf))
    earlier, later = {}, {}
    for sensor, (own, values) in samples.items():
        early = own < middle
        earlier[sensor], later[sensor] = (own[early], values[early]), (own[~early], values[~early])
    return earlier, later


def joined(first: SamplesReply, second: SamplesReply) -> SamplesReply:
    for field in ("accepted", "duplicates", "late", "rejected"):
        first[field] += second[field]
    first["reasons"] = dict(Counter(first["reasons"]) + Counter(second["reasons"]))
    first["messages"] += second["messages"]
    first["predictions"] += second["predictions"]
    return first
