"""Take many rows as users hold them, and answer in kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.inputs import Batch, Label, Rows


def _frame(rows: Any) -> Any:
    """Wrap a pandas or polars frame, and give None for anything else. The import is slow, so it waits."""
    if not hasattr(rows, "columns"):
        return None
    from river.utils import dataframe

    return dataframe.into_frame(rows)


def read(rows: Any) -> Rows:
    """Accept a data frame, a 2-D array (its features are named 0, 1, ...), a batch, or mappings."""
    if isinstance(rows, Batch):
        return rows
    if isinstance(rows, np.ndarray):
        if rows.ndim != 2 or rows.dtype.kind not in "biuf":
            raise InputError("an array of rows must be numeric, with a row for each input")
        return Batch(tuple(range(rows.shape[1])), rows)
    frame = _frame(rows)
    if frame is None:
        return list(rows)
    values = frame.to_numpy()
    if values.dtype.kind in "biuf":
        return Batch(tuple(frame.columns), values)
    return list(frame.iter_rows(named=True))


def labels_like(rows: Any, labels: Sequence[Label | None]) -> Any:
    if (frame := _frame(rows)) is None:
        return labels
    from river.utils import dataframe

    return dataframe.to_native_series(labels, name=None, like=frame)


def probabilities_like(rows: Any, probabilities: Floats, classes: Sequence[Label]) -> Any:
    if (frame := _frame(rows)) is None:
        return [dict(zip(classes, row, strict=True)) for row in probabilities.tolist()]
    from river.utils import dataframe

    return dataframe.to_native_frame(probabilities, like=frame, columns=classes)
