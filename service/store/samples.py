"""Raw samples: one compressed row for each request, as it was sent. The journal only points at it."""

import math
import struct
import threading
from collections.abc import Iterator
from compression import zstd

import numpy as np
from pydantic_core import from_json, to_json

from service.messages.samples import Samples
from service.store import timed
from service.store.changes import Change
from service.store.schema import SAMPLES, Counters
from service.store.tables import Reader
from stream_fmm.align import MAX_CLOCK_LEAD_SECONDS
from stream_fmm.history import Series
from stream_fmm.sensors import Setup

NO_TIME = (math.inf, -math.inf)
"""The span of a row that only the journal needs."""

_LENGTHS = struct.Struct("<II")
_EARLIEST = -1e11


class _Compressors(threading.local):
    def __init__(self) -> None:
        self.own = zstd.ZstdCompressor(level=-1)  # no entropy coding, which gains little on noise


_compressors = _Compressors()


def put(
    change: Change, counters: Counters, stream: int, samples: Samples, setup: Setup, now: float, useful: bool
) -> None:
    """Samples that are not `useful`, such as repeats, are found by no search."""
    periods = periods_of(samples, setup)
    head = to_json([samples.sensors, periods, samples.texts], inf_nan_mode="constants")
    # The steps between the bits of regular times repeat, so they compress where the times would not.
    bits = samples.times.view(np.int64)
    content = b"".join(
        (
            _LENGTHS.pack(len(head), len(bits)),
            head,
            bits[:1].data,
            (bits[1:] - bits[:-1]).data,
            samples.values.data,
        )
    )
    times = span(samples, periods, now + MAX_CLOCK_LEAD_SECONDS) if useful else NO_TIME
    data = _compressors.own.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)
    counters.sample_position = timed.put(
        change, SAMPLES, counters.sample_position, (stream, 0), (*times, now), data
    )


def periods_of(samples: Samples, setup: Setup) -> list[float]:
    """Of the sensors that came with a first time alone, and otherwise 0."""
    known = setup.sensors
    return [
        (known[name].period or 0.0) if first is not None and name in known else 0.0
        for name, first, _ in samples.sensors
    ]


def span(samples: Samples, periods: list[float], horizon: float) -> tuple[float, float]:
    """The earliest and latest of the believable times."""
    edges = [
        edge
        for (_, first, count), period in zip(samples.sensors, periods, strict=True)
        if first is not None and count and _EARLIEST < first <= horizon
        for edge in (first, first + (count - 1) * period)
    ]
    if len(times := samples.times):
        low, high = times.item(times.argmin()), times.item(times.argmax())
        if not _EARLIEST < low <= high <= horizon:
            times = times[(times > _EARLIEST) & (times <= horizon)]
            low, high = times.min(initial=math.inf).item(), times.max(initial=-math.inf).item()
        edges += (low, high) if low <= high else ()
    return (min(edges), max(edges)) if edges else NO_TIME


def _decode(data: bytes) -> tuple[Samples, list[float]]:
    content = zstd.decompress(data)
    head, times = _LENGTHS.unpack_from(content)
    sensors, periods, texts = from_json(content[_LENGTHS.size : _LENGTHS.size + head])
    numbers = np.frombuffer(content, "<i8", offset=_LENGTHS.size + head)
    return Samples(
        sensors, numbers[:times].cumsum().view(float), numbers[times:].view(float).copy(), texts
    ), periods


def at(reader: Reader, position: int) -> Samples | None:
    """None if the row is damaged."""
    rows = reader.select(SAMPLES, "position = ?", position)
    return _decode(rows[0][-1])[0] if rows else None


def between(track: timed.Track, start: float, end: float) -> Iterator[Series]:
    """The requests that may hold samples of this time, in order of arrival, with a time for each sample."""
    for *_, earliest, latest, _, data in track.rows(start, end):
        samples, periods = _decode(data)
        series: Series = {}
        for (name, (times, values)), period in zip(samples.unpack().items(), periods, strict=True):
            if not isinstance(times, np.ndarray):
                times = times + np.arange(len(values)) * period
            possible = (times >= earliest) & (times <= latest)
            series[name] = times[possible], values[possible]
        yield series
