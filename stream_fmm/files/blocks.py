"""A whole table as blocks of numbers, with one numbering of its streams, sensors and labels."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Floats
from stream_fmm.files import names
from stream_fmm.files.cells.times import TimeFormat
from stream_fmm.files.convert import Converted, Converter, Source
from stream_fmm.files.layout import Layout
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables import Table

UNLABELLED = -1
MAX_CHANNELS = 1_000_000
_WORKERS = 2


class Channel(NamedTuple):
    """Rows that share their stream and, for each column of values, their sensor."""

    stream: str
    sensors: tuple[str, ...]


class Block(NamedTuple):
    """Each row's channel, and its columns: time, the values (NaN for none), then any label's number."""

    channels: NDArray[np.int32]
    columns: list[Floats]


class BlockReader:
    """Reads a table once. `channels`, `labels` and `units` grow as it goes; blocks index the first two."""

    def __init__(
        self, table: Table, layout: Layout, time: TimeFormat, stream: str, options: Options, notes: Notes
    ) -> None:
        self.channels: dict[Channel, int] = {}
        self.labels: dict[str, int] = {}
        self.units: dict[str, str] = {}
        self._table, self._stream, self._notes, self._labelled = table, stream, notes, bool(layout.label)
        self._converter = Converter(layout, time, options)
        self._headers = _sensor_headers(layout.values, table.units)
        self._known: dict[Source, int] = {}

    def read(self, progress: Callable[[float], None]) -> Iterator[Block]:
        row = self._table.first_row
        for piece in self._convert_ahead():
            self._notes.absorb(piece.notes, row)
            row = None if row is None else row + piece.height
            progress(piece.done)
            columns = [piece.times, *piece.values]
            if self._labelled:
                columns.append(np.array(list(map(self._label, piece.labels)), float)[piece.label_numbers])
            yield Block(
                np.array(list(map(self._channel, piece.sources)), np.int32)[piece.source_numbers], columns
            )

    def _convert_ahead(self) -> Iterator[Converted]:
        with ThreadPoolExecutor(_WORKERS) as pool:
            ahead: deque[Future[Converted]] = deque()
            for piece in self._table.pieces():
                ahead.append(pool.submit(self._converter.convert, piece))
                if len(ahead) > _WORKERS:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _label(self, name: str) -> int:
        return self.labels.setdefault(name, len(self.labels)) if name else UNLABELLED

    def _channel(self, source: Source) -> int:
        if source not in self._known:
            if len(self._known) == MAX_CHANNELS:
                raise FileError(
                    f"there are more than {MAX_CHANNELS:,} pairs of stream and sensor: "
                    "check --stream-column and --sensor-column"
                )
            sensors = []
            for header, unit in self._headers:
                alone = source.sensor and len(self._headers) == 1
                sensors.append(source.sensor if alone else f"{source.sensor} {header}".strip())
                if unit := source.unit or unit:
                    self.units.setdefault(sensors[-1], unit)
            channel = Channel(source.stream or self._stream, tuple(sensors))
            self._known[source] = self.channels.setdefault(channel, len(self.channels))
        return self._known[source]


def _sensor_headers(columns: list[str], units: dict[str, str]) -> list[tuple[str, str | None]]:
    """Each column's sensor and unit. A header stays whole if only its unit tells it from another."""
    split = [names.split_unit(column) for column in columns]
    bare = [name for name, _ in split]
    return [
        (name if bare.count(name) == 1 else column, unit or units.get(column))
        for column, (name, unit) in zip(columns, split, strict=True)
    ]
