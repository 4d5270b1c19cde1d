"""Checks SQLite's write-ahead log after a crash. The format is at https://sqlite.org/fileformat2.html#walformat.

SQLite takes the first frame that fails its checksum for a write that the crash cut short, and drops it and
all later ones without a word. That is right only if none of them had been committed.
"""

import shlex
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from service.messages.errors import StoreError

_HEADER = struct.Struct(">I4xI4x8s8x")  # magic number, page size, salt
_INDEX = struct.Struct("=16xI12x8s")  # committed frames, salt
_FRAME_HEADER = 24


def log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def index_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-shm")


def check(database: Path) -> None:
    """Raise if SQLite would drop a commit. Nothing may have the database open."""
    log, index = (
        path.read_bytes() if path.exists() else b"" for path in (log_of(database), index_of(database))
    )
    committed, index_salt = _INDEX.unpack_from(index) if len(index) >= _INDEX.size else (0, b"")
    if len(log) < _HEADER.size:
        return _require(not committed, database, 0)
    magic, page_size, salt = _HEADER.unpack_from(log)
    order = ">u4" if magic & 1 else "<u4"
    words, sums = np.frombuffer(log, order, 6)[None], np.frombuffer(log, ">u4", 2, 24)[None]
    _require(bool((_checksums(np.zeros_like(sums), words) == sums).all()), database, 0)

    size = _FRAME_HEADER + page_size
    count = (len(log) - _HEADER.size) // size
    frames = np.frombuffer(log, np.uint8, count * size, _HEADER.size).reshape(count, size)
    headers, words = frames[:, :_FRAME_HEADER].view(">u4"), np.delete(frames.view(order), np.s_[2:6], axis=1)
    current = (headers[:, 2:4] == np.frombuffer(salt, ">u4")).all(axis=1)
    sums = np.concatenate([sums, headers[:, 4:]])
    sound = current & (_checksums(sums[:-1], words) == sums[1:]).all(axis=1)
    if index_salt != salt:
        # With no index to say so, a commit is known to have been synced once a frame follows it.
        followed = current[:-1] & (headers[:-1, 1] > 0) & current[1:]
        committed = int(np.flatnonzero(followed).max(initial=-1)) + 1
    kept = int(np.append(sound, False).argmin())
    _require(kept >= committed, database, _HEADER.size + kept * size)


def _checksums(before: NDArray[np.uint32], words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Each row's two sums, carried on from those `before` it."""
    first, second = before.T.astype(np.uint32)
    for even, odd in zip(words.T[::2], words.T[1::2], strict=True):
        first += even + second
        second += odd + first
    return np.column_stack([first, second])


def _require(whole: bool, database: Path, sound_bytes: int) -> None:
    if not whole:
        log, index = (shlex.quote(str(path)) for path in (log_of(database), index_of(database)))
        raise StoreError(
            f"it is damaged: acknowledged writes after byte {sound_bytes} of its write-ahead log cannot be read. "
            f"Restore a backup. Or, to go on without them, run `truncate -s {sound_bytes} {log} && rm -f {index}`"
        )
