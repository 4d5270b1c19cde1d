"""Columns of names as small whole numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stream_fmm.arrays import Ints
from stream_fmm.column_names import clean

_GLIMPSE_STRIDE = 101


def number_rows(frame: pl.DataFrame, columns: Sequence[str]) -> tuple[Ints, list[tuple[str, ...]]]:
    """Each row's number, and the cells that each number stands for. A missing cell is the empty text."""
    numbers = np.zeros(frame.height, np.int64)
    rows: list[tuple[str, ...]] = [()]
    for name in columns:
        codes, words = _number_cells(frame[name])
        pairs = numbers * len(words) + codes
        if len(rows) * len(words) <= frame.height:
            seen = np.bincount(pairs) > 0
            present, numbers = np.flatnonzero(seen), pairs if seen.all() else (np.cumsum(seen) - 1)[pairs]
        else:
            present, numbers = np.unique(pairs, return_inverse=True)
        rows = [(*rows[pair // len(words)], words[pair % len(words)]) for pair in present.tolist()]
    return numbers, rows


def _number_cells(cells: pl.Series) -> tuple[Ints, list[str]]:
    # Matching against known words is several times faster than collecting them, so a glimpse finds most.
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    cells = cells.cast(pl.String).fill_null("")
    words = cells.gather_every(_GLIMPSE_STRIDE).unique(maintain_order=True)
    if len(words) == 1 and (cells == words[0]).all():
        return np.zeros(len(cells), np.int64), [clean(words[0])]
    codes = cells.cast(pl.Enum(words), strict=False)
    if codes.has_nulls():
        words = pl.concat([words, cells.filter(codes.is_null()).unique(maintain_order=True)])
        codes = cells.cast(pl.Enum(words))
    return codes.to_physical().to_numpy().astype(np.int64), [clean(word) for word in words]
