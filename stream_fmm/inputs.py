"""The shapes in which features reach a learner."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from stream_fmm.arrays import Floats

MAX_FEATURES = 2048
"""An interval counts as two."""
MAX_CLASSES = 256

Label = str | int | bool
Features = Mapping[Any, Any]
"""Feature names to numbers, intervals, or None and NaN for missing."""


class Interval(NamedTuple):
    """The closed range of values that a feature took."""

    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows of numeric features that share their names. NaN marks a missing value."""

    names: tuple[Hashable, ...]
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Batch:
        return Batch(self.names, self.values[rows])


Rows = Batch | Sequence[Features]
