"""Take many rows as users hold them, and answer in kind."""

from collections.abc import Collection, Hashable, Sequence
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


def read(rows: Any, known: Collection[Hashable]) -> Rows:
    """Accept a data frame, a 2-D array (its features are named 0, 1, ...), a batch, or mappings.

    A model whose `known` features have names cannot tell which is which in an array, nor the other way round.
    """
    if isinstance(rows, Batch):
        return rows
    if isinstance(rows, np.ndarray):
        if rows.ndim != 2 or rows.dtype.kind not in "biufO":
            raise InputError("an array of rows must be numeric, with a row for each input")
        names, values = tuple(range(rows.shape[1])), rows
    elif (frame := _frame(rows)) is not None:
        names, values = tuple(frame.columns), frame.to_numpy()
    else:
        return list(rows)
    if known and names and not any(name in known for name in names):
        raise InputError(
            f"none of the columns {list(names[:3])} is a feature of this model, which has {[*known][:3]}: "
            "pass a frame with the names that it learned (an array's columns are named 0, 1, ...)"
        )
    if values.dtype.kind in "biuf":
        return Batch(names, values)
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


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
