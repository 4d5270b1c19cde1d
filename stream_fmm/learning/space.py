"""The space in which boxes live: how a raw row, whole or not, becomes a point on the learned axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, Singles, kernel
from stream_fmm.learning.scale import scale_rows

LEAST, MOST, MEAN = range(3)
"""The rows of `Space.seen`."""

_FILL_STEPS = 12


@dataclass(frozen=True)
class Space:
    """It covers the features that were known when it was fitted; a row's later columns are ignored."""

    scale: Floats
    seen: Singles
    """The range and mean of each scaled feature. Values outside the range are drawn in."""
    deviations: Ints
    """For each feature, the column that is 0 only when its sensor is stuck, or -1."""
    precision: Singles
    """The inverse covariance of the scaled features, by which missing ones are estimated from the rest."""
    axes: Singles

    @cached_property
    def _watched(self) -> Ints:
        return np.unique(self.deviations[self.deviations >= 0])

    def place(self, table: Floats) -> Singles:
        scaled = np.empty((len(table), len(self.deviations)), np.float32)
        missing = scale_rows(self.scale, self.seen, table, scaled)
        if len(self._watched) and not table[:, self._watched].all():
            # A stuck sensor counts as missing, unless that would leave nothing to go on.
            stuck = (table[:, self.deviations] == 0) & (self.deviations >= 0)
            scaled[stuck & ~(stuck | np.isnan(scaled)).all(axis=1, keepdims=True)] = np.nan
            missing += 1
        if missing:
            _fill_missing(self.precision, self.seen[MEAN], scaled)
        points = np.empty((len(table), len(self.axes)), np.float32)
        _project(scaled, self.axes, points)
        return points

    @classmethod
    def empty(cls) -> Space:
        none = np.zeros((0, 0), np.float32)
        return cls(np.zeros((3, 0)), np.zeros((3, 0), np.float32), np.zeros(0, np.int64), none, none)

    def state(self) -> State:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_state(cls, state: State, columns: int) -> Space:
        width = len(state["deviations"])
        require(width <= columns and (state["deviations"] < width).all())
        return cls(
            expect(state["scale"], np.float64, 3, width),
            expect(state["seen"], np.float32, 3, width),
            expect(state["deviations"], np.int64, width),
            expect(state["precision"], np.float32, width, width),
            expect(state["axes"], np.float32, -1, width),
        )


@kernel
def _project(scaled: Singles, axes: Singles, points: Singles) -> None:
    """Unlike a matrix product, it gives a row the same point alone as in a batch."""
    for i in range(len(scaled)):
        for axis in range(len(axes)):
            total = np.float32(0)
            for j in range(scaled.shape[1]):
                total += axes[axis, j] * scaled[i, j]
            points[i, axis] = total


@kernel
def _fill_missing(precision: Singles, mean: Singles, scaled: Singles) -> None:
    """Give missing features their expected value given the others, by conjugate gradients."""
    width = len(mean)
    absent, residual = np.empty(width, np.float32), np.empty(width, np.float32)
    direction, image = np.empty(width, np.float32), np.empty(width, np.float32)
    for i in range(len(scaled)):
        count = 0
        for j in range(width):
            absent[j], residual[j] = np.isnan(scaled[i, j]), 0
            if absent[j]:
                scaled[i, j] = mean[j]
                count += 1
            direction[j] = scaled[i, j] - mean[j]
        previous = np.inf
        # Step 0 only finds the first residual, from the known features' offsets.
        for step in range(min(count, _FILL_STEPS) + 1 if count else 0):
            curvature = size = 0.0
            for j in range(width):
                total = np.float32(0)
                for k in range(width if absent[j] else 0):
                    total += precision[j, k] * direction[k]
                image[j] = total
                curvature += total * direction[j]
            if step and not curvature > 1e-9:
                break
            length = previous / curvature if step else 1.0
            for j in range(width):
                scaled[i, j] += length * direction[j] * absent[j]
                residual[j] -= length * image[j]
                size += residual[j] * residual[j]
            for j in range(width):
                direction[j] = residual[j] + size / previous * direction[j]
            previous = size
