"""The table of hyperboxes. It is allocated once, and kernels scan it axis by axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Ints, Singles
from stream_fmm.learning.memory import UNLABELLED

Reals = NDArray[Any]
"""Single precision on learned axes, and double on the input's own."""

LOW, HIGH, CORE = range(3)
"""The planes of `Boxes.shape`. The core is the mean of what a box absorbed."""
LABEL, SUPPORT, WINS, HITS = range(4)
"""The rows of `Boxes.tally`: the class, rows absorbed, inputs to which it was nearest, and those of its class."""
ID, BORN = range(2)
"""The rows of `Boxes.stamps`."""
COUNT, LAST_ID = range(2)
"""The entries of `Boxes.totals`."""


class Boxes(NamedTuple):
    shape: Reals
    """Plane, axis, box. On the input's own axes, NaN marks a feature that the box has never seen."""
    tally: Singles
    stamps: Ints
    totals: Ints

    @classmethod
    def empty(cls, budget: int, axes: int, dtype: type, last_id: int = 0) -> Boxes:
        shape: Reals = np.full((3, axes, budget), np.nan, dtype)
        tally, stamps = np.zeros((4, budget), np.float32), np.zeros((2, budget), np.int64)
        return cls(shape, tally, stamps, np.array([0, last_id], np.int64))

    def size(self) -> int:
        return int(self.totals[COUNT])

    def labels(self) -> Ints:
        return self.tally[LABEL, : self.size()].astype(np.int64)

    def keep(self, kept: Flags) -> None:
        boxes = np.flatnonzero(kept)
        for table in (self.shape, self.tally, self.stamps):
            table[..., : len(boxes)] = table[..., boxes]
        self.totals[COUNT] = len(boxes)

    def widened(self, axes: int) -> Boxes:
        extra = ((0, 0), (0, axes - self.shape.shape[1]), (0, 0))
        return Boxes(np.pad(self.shape, extra, constant_values=np.nan), self.tally, self.stamps, self.totals)

    def state(self) -> State:
        used = {name: getattr(self, name)[..., : self.size()].copy() for name in ("shape", "tally", "stamps")}
        return used | {"last_id": int(self.totals[LAST_ID])}

    def restore(self, state: State, classes: int) -> None:
        count = state["tally"].shape[-1]
        for name in ("shape", "tally", "stamps"):
            table = getattr(self, name)
            table[..., :count] = expect(state[name], table.dtype, *table.shape[:-1], count)
        self.totals[:] = count, state["last_id"]
        require(np.isin(self.tally[LABEL, :count], range(UNLABELLED, classes)).all())
