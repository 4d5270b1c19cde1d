"""The table of hyperboxes. It is allocated once, and kernels scan it axis by axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Ints, Singles, lean_kernel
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


@lean_kernel
def add_box(boxes: Boxes, low: Reals, high: Reals, label: int, time: int) -> int:
    """Make a box of one input (Eq. 16 and 17). There must be room."""
    box = boxes.totals[COUNT]
    boxes.totals[COUNT] += 1
    boxes.totals[LAST_ID] += 1
    for axis in range(len(low)):
        boxes.shape[LOW, axis, box], boxes.shape[HIGH, axis, box] = low[axis], high[axis]
        boxes.shape[CORE, axis, box] = (low[axis] + high[axis]) / 2
    boxes.tally[LABEL, box], boxes.tally[SUPPORT, box] = label, 1
    boxes.tally[WINS, box] = boxes.tally[HITS, box] = 0
    boxes.stamps[ID, box], boxes.stamps[BORN, box] = boxes.totals[LAST_ID], time
    return int(box)


@lean_kernel
def remove_box(boxes: Boxes, box: int) -> None:
    """The last box takes its place."""
    boxes.totals[COUNT] -= 1
    last = boxes.totals[COUNT]
    for plane in range(3):
        for axis in range(boxes.shape.shape[1]):
            boxes.shape[plane, axis, box] = boxes.shape[plane, axis, last]
    for row in range(len(boxes.tally)):
        boxes.tally[row, box] = boxes.tally[row, last]
    for row in range(len(boxes.stamps)):
        boxes.stamps[row, box] = boxes.stamps[row, last]
