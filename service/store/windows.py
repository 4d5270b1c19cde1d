"""Answered windows, stored a few neighbours to a row. Where two rows have a window, the later one stands."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic_core import from_json

from service.store import timed
from service.store.changes import Change
from service.store.database import Row
from service.store.schema import WINDOWS, Counters
from service.store.tables import Reader
from stream_fmm.arrays import Floats

WINDOWS_PER_ROW = 64

_SIZES = struct.Struct("<IIII")


@dataclass
class Chunk:
    """`layout` numbers the list of names that `features` follows. `answers` is a JSON list of predictions."""

    ends: Floats
    layout: int
    features: Floats
    lows: Floats
    highs: Floats
    answers: bytes

    @cached_property
    def predictions(self) -> list[Any]:
        predictions: list[Any] = from_json(self.answers)
        return predictions

    def to_bytes(self) -> bytes:
        """Nearly every request makes one, so it is plain."""
        sizes = _SIZES.pack(self.layout, *self.features.shape, self.lows.shape[1])
        return b"".join(
            (sizes, self.features.tobytes(), self.lows.tobytes(), self.highs.tobytes(), self.answers)
        )

    @classmethod
    def from_row(cls, row: Row) -> Self:
        *_, ends, data = row
        layout, count, features, sensors = _SIZES.unpack_from(data)
        numbers = np.frombuffer(data, float, count * (features + 2 * sensors), _SIZES.size).copy()
        lows, highs = numbers[count * features :].reshape(2, count, sensors)
        values = numbers[: count * features].reshape(count, features)
        return cls(
            np.frombuffer(ends).copy(), layout, values, lows, highs, data[_SIZES.size + numbers.nbytes :]
        )


def put(
    change: Change, counters: Counters, stream: int, grid: int, chunk: Chunk, now: float, live: bool
) -> None:
    """Listeners are sent only the windows that closed `live`."""
    times, contents = (chunk.ends.item(0), chunk.ends.item(-1), now), (chunk.ends.tobytes(), chunk.to_bytes())
    position = counters.window_position
    counters.window_position = timed.put(
        change, WINDOWS, position, (stream, grid), times, int(live), *contents
    )


def ends(track: timed.Track, low: float, high: float) -> Floats:
    found = [np.empty(0)]
    for part in track.slices(low, high):
        own = np.frombuffer(b"".join(row[1] for row in track.find("ends", *part)))
        found.append(np.unique(own[(own >= part[0]) & (own <= part[1])]))
    return np.concatenate(found)


def between(
    track: timed.Track, low: float, high: float, backwards: bool = False
) -> Iterator[tuple[Chunk, slice]]:
    """Runs of the windows that end in a range, in time order or against it, each with its rows in its chunk."""
    for first, last in track.slices(low, high, backwards):
        runs = _newest(map(Chunk.from_row, track.rows(first, last)), first, last)
        yield from reversed(runs) if backwards else runs


def chosen(track: timed.Track, wanted: Floats) -> Iterator[tuple[Chunk, slice]]:
    """Like `between`, for just these ends. Rows that hold none of them are not read."""
    for low, high in track.slices(wanted.item(0), wanted.item(-1)):
        own = wanted[wanted.searchsorted(low) : wanted.searchsorted(high, "right")]
        if len(own) and (found := track.find("size, earliest, latest", own.item(0), own.item(-1))):
            _, _, earliest, latest = np.array(found, float).T
            needed = np.flatnonzero(own.searchsorted(earliest) < own.searchsorted(latest, "right"))
            rows = track.fetch([found[index][:2] for index in needed])
            yield from _newest(map(Chunk.from_row, rows), low, high, own)


def _newest(
    chunks: Iterable[Chunk], low: float, high: float, wanted: Floats | None = None
) -> list[tuple[Chunk, slice]]:
    if not (latest_first := list(chunks)[::-1]):
        return []
    sizes = np.array([len(chunk.ends) for chunk in latest_first])
    unique, places = np.unique(np.concatenate([chunk.ends for chunk in latest_first]), return_index=True)
    kept = (unique >= low) & (unique <= high) if wanted is None else np.isin(unique, wanted)
    if not len(places := places[kept]):
        return []
    owners = np.repeat(np.arange(len(sizes)), sizes)[places]
    rows = places - (sizes.cumsum() - sizes)[owners]
    firsts = np.flatnonzero((np.diff(owners, prepend=-1) != 0) | (np.diff(rows, prepend=-2) != 1))
    lengths = np.diff(firsts, append=len(rows))
    runs = zip(owners[firsts].tolist(), rows[firsts].tolist(), lengths.tolist(), strict=True)
    return [(latest_first[owner], slice(row, row + length)) for owner, row, length in runs]


def arrived_between(reader: Reader, stream: int | None, first: int, last: int) -> list[tuple[int, Chunk]]:
    """Each live chunk at a position in `[first, last)` with its stream, in the order that they were made."""
    clause = (
        "position >= ? AND position < ? AND live = 1 AND stream + 0 = COALESCE(?, stream) ORDER BY position"
    )
    return [(row[1], Chunk.from_row(row)) for row in reader.select(WINDOWS, clause, first, last, stream)]
