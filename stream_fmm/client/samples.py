"""Samples on their way to the server: in Arrow's binary form, and in halves if they are too many."""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from stream_fmm import frames
from stream_fmm.errors import InputError
from stream_fmm.frames import Column, Samples
from stream_fmm.replies import SamplesReply

ARROW = "application/vnd.apache.arrow.stream"

_NUMBERS = pa.list_(pa.float64())
_SCHEMA = pa.schema(
    {"sensor": pa.string(), "t": _NUMBERS, "t0": pa.float64(), "v": _NUMBERS, "text": pa.list_(pa.string())}
)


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
    columns: dict[str, list[Any]] = {"t": [], "t0": [], "v": [], "text": []}
    for times, values in samples.values():
        row = {"t" if np.ndim(times) else "t0": times, "text" if values.dtype == object else "v": values}
        for name, cells in columns.items():
            cells.append(row.get(name))
    arrays = {"sensor": pa.array(map(str, samples), pa.string())}
    for name, cells in columns.items():
        if any(cell is not None for cell in cells):
            kind = _SCHEMA.field(name).type
            arrays[name] = (
                _lists(cells) if kind == _NUMBERS else pa.array(cells, kind, from_pandas=name == "text")
            )
    batch, sink = pa.record_batch(arrays), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def _lists(cells: list[Column | None]) -> pa.Array:
    offsets = [0, *accumulate(0 if cell is None else len(cell) for cell in cells)]
    numbers = np.concatenate([cell for cell in cells if cell is not None])
    return pa.ListArray.from_arrays(offsets, numbers, mask=pa.array([cell is None for cell in cells]))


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
