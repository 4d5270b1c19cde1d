"""Check users' rows and labels, and bring them to one form."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from stream_fmm.errors import InputError, LimitError
from stream_fmm.inputs import MAX_FEATURES, Batch, Features, Label


@dataclass(frozen=True, slots=True)
class Width:
    """Names the width of an interval feature. The feature's own name stands for its middle."""

    feature: Hashable

    def __str__(self) -> str:
        return f"{self.feature} width"


def _is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA."""
    return (
        value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
    )


def parse_label(label: Any) -> Label | None:
    if isinstance(label, np.generic):
        label = label.item()
    if _is_missing(label):
        return None
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if isinstance(label, str | int):
        return label
    raise InputError(f"the label {label!r} must be text, a whole number, a bool, or None for unlabelled")


def parse_id(row_id: Any) -> int:
    if not isinstance(row_id, int | np.integer) or not -(2**63) <= row_id < 2**63:
        raise InputError(f"the id {row_id!r} must be a whole number that fits in 64 bits")
    return int(row_id)


def parse_rows(rows: Iterable[Features]) -> Batch:
    """Gather mappings into one batch, in which each interval takes two columns."""
    flat = [_flatten(row) for row in rows]
    names = tuple(dict.fromkeys(name for row in flat for name in row))
    if len(names) > MAX_FEATURES:
        raise LimitError(f"the rows hold {len(names)} features and the limit is {MAX_FEATURES}")
    values = np.array([[row.get(name, math.nan) for name in names] for row in flat], np.float64)
    return Batch(names, values.reshape(len(flat), len(names)))


def _flatten(row: Features) -> dict[Hashable, float]:
    if not isinstance(row, Mapping):
        raise InputError(f"a row must map feature names to values, and this is a {type(row).__name__}")
    flat: dict[Hashable, float] = {}
    for name, value in row.items():
        if type(value) is float:
            flat[name] = value
        elif isinstance(value, tuple | list) and len(value) == 2:
            low, high = _number(name, value[0]), _number(name, value[1])
            if low > high:
                raise InputError(f"the interval of {name!r} runs from {low} down to {high}: swap its ends")
            flat[name], flat[Width(name)] = low / 2 + high / 2, high - low
        else:
            flat[name] = _number(name, value)
    return flat


def _number(name: Hashable, value: Any) -> float:
    if _is_missing(value):
        return math.nan
    if not isinstance(value, Real | Decimal | np.bool_):
        raise InputError(
            f"feature {name!r} is a {type(value).__name__}: give a number, a (low, high) pair or None, "
            "and one-hot encode categories"
        )
    try:
        return float(value)
    except OverflowError:
        return math.nan
