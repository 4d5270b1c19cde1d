"""What the two forms of the network share."""

import abc
from collections.abc import Mapping
from typing import Any, NamedTuple

from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.fmm.boxes import Boxes
from stream_fmm.learning.columns import Columns
from stream_fmm.learning.memory import Memory

TINY = 1e-300
"""The score of a class that has no box."""


class Settings(NamedTuple):
    max_boxes: int
    gamma: float | Mapping[Any, float]
    prune_below: float | None
    contraction: bool
    bounds: Mapping[Any, tuple[float, float]]


class Network(abc.ABC):
    """Rows are laid out by column, and classes are numbered from 0."""

    boxes: Boxes
    sharpness = 1.0
    """The power that turns scores into probabilities."""

    def __init__(self, columns: Columns, settings: Settings) -> None:
        self._columns, self._settings = columns, settings

    @abc.abstractmethod
    def absorb(self, table: Floats, label: int, time: int, theta: float, run_start: int) -> int:
        """Learn one row, and return the class that it got before. `run_start` is negative if it is no fair test."""

    @abc.abstractmethod
    def refit(self, memory: Memory, priors: Floats, thetas: Floats, forgetting: bool) -> None:
        """`thetas` has an entry for each class, and a last one for unlabelled rows."""

    @abc.abstractmethod
    def scores(self, table: Floats) -> Floats:
        """Each row's membership in each class, from 0 to 1."""

    @abc.abstractmethod
    def prune(self, memory: Memory, threshold: float, born_before: int) -> None: ...

    @abc.abstractmethod
    def state(self) -> State: ...

    @abc.abstractmethod
    def restore(self, state: State, classes: int) -> None: ...
