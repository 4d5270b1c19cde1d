"""Sorting any number of rows in bounded memory.

Blocks stay in memory up to a budget. Past it they go to a scratch file, where each is sorted into parts whose
bounds come from a random sample of the rows. A part is then read back, alone, from its piece of every block.
"""

import tempfile
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Floats, Ints
from stream_fmm.files.blocks import Block
from stream_fmm.files.options import FileError

Part = list[tuple[int, list[Floats]]]
"""Channels, each with its columns in time order."""

_SAMPLES_A_PART = 256


class Spool:
    """`add` every block, `sort` once, and then read the `parts` as often as needed."""

    def __init__(self, budget_bytes: int) -> None:
        self.rows = 0
        self._budget = budget_bytes
        self._width = 0
        self._blocks: list[Block] = []
        self._whole: Part = []
        self._file: BinaryIO | None = None
        self._heights: list[int] = []
        self._sample: list[Floats] = []
        self._bounds = np.empty((0, 0), np.int64)  # For each block, the rows at which its parts start.
        self._random = np.random.default_rng(0)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add(self, block: Block) -> None:
        self.rows += len(block.channels)
        self._width = 1 + len(block.columns)
        self._blocks.append(block)
        while self._blocks and self.rows > 2 * self._part_rows:
            self._spill(self._blocks.pop(0))

    def sort(self, ranks: Ints) -> None:
        """Order the rows by their channel's rank, and then by time."""
        if not self._file:
            self._whole = _group(self._blocks)
            return
        sample = np.sort(_keys(np.concatenate(self._sample), ranks))
        splitters = np.unique(sample[_SAMPLES_A_PART::_SAMPLES_A_PART])
        bounds, start = [], 0
        for height in self._heights:
            rows = self._read(start, start + height)
            parts = np.searchsorted(splitters, _keys(rows, ranks), side="right")
            if (np.diff(parts) < 0).any():
                self._file.seek(start * self._width * 8)
                self._file.write(rows[np.argsort(parts, kind="stable")].data)
            bounds.append(start + np.cumsum(np.bincount(parts + 1, minlength=len(splitters) + 2)))
            start += height
        self._bounds, self._sample = np.array(bounds), []
        if np.diff(self._bounds).sum(axis=0).max() > 8 * self._part_rows:
            raise FileError("too many rows share one time: check --time-column and --stream-column")

    def parts(self) -> Iterator[Part]:
        if not self._file:
            yield self._whole
        for starts, ends in zip(self._bounds.T, self._bounds.T[1:], strict=False):
            pieces = (self._read(start, end) for start, end in zip(starts, ends, strict=True) if end > start)
            yield _group([Block(rows[:, 0].astype(np.int32), list(rows.T[1:])) for rows in pieces])

    @property
    def _part_rows(self) -> int:
        return max(1, self._budget // (2 * 8 * self._width))

    def _spill(self, block: Block) -> None:
        self._file = self._file or tempfile.TemporaryFile(prefix="stream-fmm-")  # noqa: SIM115
        rows = np.column_stack([block.channels, *block.columns])
        self._file.write(rows.data if len(rows) else b"")
        self._heights.append(len(rows))
        self._sample.append(rows[self._random.random(len(rows)) < _SAMPLES_A_PART / self._part_rows, :2])

    def _read(self, start: int, end: int) -> Floats:
        assert self._file
        self._file.seek(start * self._width * 8)
        return np.frombuffer(self._file.read((end - start) * self._width * 8)).reshape(-1, self._width)


def _keys(rows: Floats, ranks: Ints) -> np.ndarray:
    # numpy orders complex numbers by their real part first, which makes them a key of two columns.
    return np.asarray(ranks[rows[:, 0].astype(np.int64)] + 1j * rows[:, 1])


def _places(channels: NDArray[np.int32], counts: Ints, cursors: Ints) -> Ints | slice:
    """Where each of a block's rows goes, given each channel's count in it and its next free place."""
    if np.count_nonzero(counts) == 1:
        return slice(cursors[channels[0]], cursors[channels[0]] + len(channels))
    order = np.argsort(channels.astype(np.int16) if len(counts) < 2**15 else channels, kind="stable")
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) + np.repeat(cursors - (np.cumsum(counts) - counts), counts)
    return places


def _group(blocks: list[Block]) -> Part:
    """A counting sort by channel, which empties `blocks` as it goes, and then a sort by time if needed."""
    if not blocks:
        return []
    size = 1 + max(int(block.channels.max(initial=0)) for block in blocks)
    counts = [np.bincount(block.channels, minlength=size) for block in blocks]
    totals = np.sum(counts, axis=0)
    starts = np.cumsum(totals) - totals
    columns = [np.empty(totals.sum()) for _ in blocks[0].columns]
    cursors = starts.copy()
    for count in counts:
        block = blocks.pop(0)
        places = _places(block.channels, count, cursors)
        for column, source in zip(columns, block.columns, strict=True):
            column[places] = source
        cursors += count
    part = []
    for channel in np.flatnonzero(totals).tolist():
        own = [column[starts[channel] : cursors[channel]] for column in columns]
        if (own[0][1:] < own[0][:-1]).any():
            order = np.argsort(own[0], kind="stable")
            for column in own:
                column[:] = column[order]
        part.append((channel, own))
    return part
