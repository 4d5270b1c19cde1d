"""Features that look back over earlier windows, for slow sensors, of which one window says little."""

import numpy as np

from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.align.features import DEVIATION, MEAN
from stream_fmm.align.grid import NEVER
from stream_fmm.align.layout import Layout
from stream_fmm.archive import State
from stream_fmm.arrays import Floats, Ints

_EARLIER = 7


class Context:
    """The latest windows that do not overlap: their numbers, and each slow sensor's mean and deviation.

    The newest comes first, after one place that is kept for the window being measured.
    """

    __slots__ = ("numbers", "readings")

    def __init__(self, layout: Layout) -> None:
        self.numbers = np.full(1 + _EARLIER, NEVER)
        self.readings = np.full((len(layout.slow_specs), 2, 1 + _EARLIER), np.nan)

    def extend(self, layout: Layout, numbers: Ints, features: Floats) -> None:
        """Fill in the context of these windows, and remember them."""
        if len(layout.slow_specs):
            _extend(layout.slow_specs, layout.stride, self.numbers, self.readings, numbers, features)

    def state(self) -> State:
        return {"numbers": self.numbers[1:].copy(), "readings": self.readings[:, :, 1:].copy()}

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Context:
        context = cls(layout)
        context.numbers[1:] = state["numbers"]
        context.readings[: len(state["readings"]), :, 1:] = state["readings"]
        return context


@exact_kernel
def _extend(
    specs: Records, stride: int, earlier: Ints, readings: Floats, numbers: Ints, features: Floats
) -> None:
    for row in range(len(numbers)):
        earlier[0] = numbers[row]
        depth = 1
        while depth <= _EARLIER and numbers[row] - earlier[depth] <= (1 + _EARLIER) * stride:
            depth += 1
        kept = numbers[row] % stride == 0
        for sensor in range(len(specs)):
            spec = specs[sensor]
            mean = readings[sensor, 0, 0] = features[row, spec.column + MEAN]
            readings[sensor, 1, 0] = features[row, spec.column + DEVIATION] if spec.width > 1 else np.nan
            wander, sway = (np.nan, np.nan) if np.isnan(mean) else _wander_and_sway(readings, sensor, depth)
            features[row, spec.column + spec.width] = wander
            if spec.width > 1:
                features[row, spec.column + spec.width + 1] = sway
            if kept:
                for place in range(_EARLIER, 0, -1):
                    readings[sensor, 0, place] = readings[sensor, 0, place - 1]
                    readings[sensor, 1, place] = readings[sensor, 1, place - 1]
        if kept:
            for place in range(_EARLIER, 0, -1):
                earlier[place] = earlier[place - 1]


@exact_kernel
def _wander_and_sway(readings: Floats, sensor: int, depth: int) -> tuple[float, float]:
    """The means' deviation and the deviations' mean. Offsets from one mean keep a constant exact."""
    means = deviations = 0
    offsets = squares = total = 0.0
    for place in range(depth):
        offset, deviation = readings[sensor, 0, place] - readings[sensor, 0, 0], readings[sensor, 1, place]
        if not np.isnan(offset):
            means, offsets, squares = means + 1, offsets + offset, squares + offset * offset
        if not np.isnan(deviation):
            deviations, total = deviations + 1, total + deviation
    wander = np.sqrt((squares - offsets * offsets / means) / means) if means > 1 else np.nan
    return wander, total / deviations if deviations else np.nan
