"""Columns of names as small whole numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stream_fmm.arrays import Ints
from stream_fmm.column_names import clean


def number_rows(frame: pl.DataFrame, columns: Sequence[str]) -> tuple[Ints, list[tuple[str, ...]]]:
    """Each row's number, and the cells that each number stands for. A missing cell is the empty text."""
    numbers = np.zeros(frame.height, np.int64)
    if not columns:
        return numbers, [()]
    keys = pl.DataFrame({str(index): frame[name] for index, name in enumerate(columns)})
    groups = keys.with_row_index().group_by(keys.columns).agg("index").sort(pl.col("index").list.first())
    rows = groups.drop_in_place("index")
    numbers[rows.explode().to_numpy()] = np.repeat(np.arange(len(rows)), rows.list.len())
    groups = groups.with_columns(pl.selectors.float().fill_nan(None).cast(pl.String).str.strip_suffix(".0"))
    return numbers, [tuple(clean(cell or "") for cell in row) for row in groups.cast(pl.String).iter_rows()]
