"""The space in which rules live: how a raw row, whole or not, becomes a point on the learned axes."""

from typing import Any, NamedTuple

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, Singles, kernel, lean_kernel
from stream_fmm.learning.scale import scale_row

LEAST, MOST, MEAN = range(3)
"""The rows of `Space.seen`."""

_FILL_STEPS = 12


class Space(NamedTuple):
    """It covers the features that were known when it was fitted; a row's later columns are ignored."""

    scale: Floats
    seen: Singles
    """The range and mean of each scaled feature."""
    pulse: Ints
    """For each feature, the column that is 0 only when its sensor is stuck, or -1."""
    precision: Singles
    """The inverse covariance of the scaled features, by which missing ones are estimated from the rest."""
    axes: Singles

    @classmethod
    def empty(cls) -> Space:
        none = np.zeros((0, 0), np.float32)
        return cls(np.zeros((3, 0)), np.zeros((3, 0), np.float32), np.zeros(0, np.int64), none, none)

    @classmethod
    def from_state(cls, state: State, columns: int) -> Space:
        width = len(state["pulse"])
        require(width <= columns and (state["pulse"] < width).all())
        return cls(
            expect(state["scale"], np.float64, 3, width),
            expect(state["seen"], np.float32, 3, width),
            expect(state["pulse"], np.int64, width),
            expect(state["precision"], np.float32, width, width),
            expect(state["axes"], np.float32, -1, width),
        )


@kernel
def _complete_row(space: Space, row: Floats, scaled: Singles) -> None:
    """Scale a row, draw in values far outside all that was seen, and estimate those missing or stuck."""
    missing = scale_row(space.scale, row, scaled)
    least, most, pulse = space.seen[LEAST], space.seen[MOST], space.pulse
    zeros = 0
    for j in range(len(scaled)):
        value = least[j] if scaled[j] < least[j] else scaled[j]
        scaled[j] = most[j] if value > most[j] else value
        zeros += row[j] == 0
    if zeros:
        missing += _blank_stuck(pulse, row, scaled)
    if missing:
        _fill_missing(space.precision, space.seen[MEAN], scaled)


@lean_kernel
def _blank_stuck(pulse: Ints, row: Floats, scaled: Singles) -> int:
    """Mark the features of stuck sensors as missing, unless that would leave nothing to go on."""
    stuck = others = 0
    for j in range(len(scaled)):
        if pulse[j] >= 0 and row[pulse[j]] == 0:
            stuck += 1
        elif scaled[j] == scaled[j]:
            others += 1
    for j in range(len(scaled) if others else 0):
        if pulse[j] >= 0 and row[pulse[j]] == 0:
            scaled[j] = np.nan
    return stuck


@kernel
def _fill_missing(precision: Singles, mean: Singles, scaled: Singles) -> None:
    """Give missing features their expected value given the others, by conjugate gradients."""
    absent = np.empty(len(scaled), np.int64)
    count = 0
    for j in range(len(scaled)):
        if np.isnan(scaled[j]):
            absent[count] = j
            scaled[j] = mean[j]
            count += 1
    residual, direction = np.zeros(count, np.float32), np.zeros(len(scaled), np.float32)
    image = np.empty(count, np.float32)
    for j in range(len(scaled)):
        direction[j] = mean[j] - scaled[j]
    for i in range(count):
        residual[i] = _dot(precision[absent[i]], direction)
    direction[:] = 0
    previous = np.float32(np.inf)
    for _ in range(min(count, _FILL_STEPS)):
        size = _dot(residual, residual)
        for i in range(count):
            direction[absent[i]] = residual[i] + size / previous * direction[absent[i]]
        curvature = np.float32(0)
        for i in range(count):
            image[i] = _dot(precision[absent[i]], direction)
            curvature += image[i] * direction[absent[i]]
        if not curvature > 1e-9:
            return
        for i in range(count):
            scaled[absent[i]] += size / curvature * direction[absent[i]]
            residual[i] -= size / curvature * image[i]
        previous = size


@lean_kernel
def _dot(left: Singles, right: Singles) -> np.float32:
    total = np.float32(0)
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@kernel
def place_row(space: Space, row: Floats, scaled: Singles, point: Singles) -> None:
    """Fill `point` with a row's place on the axes. `scaled` is room to work in."""
    _complete_row(space, row, scaled)
    for axis in range(len(point)):
        point[axis] = _dot(space.axes[axis], scaled)


@kernel
def place_rows(parts: tuple[Any, ...], values: Floats) -> Singles:
    """`parts` is a space as a plain tuple, which numba takes far faster than a named one."""
    space = Space(*parts)
    points = np.empty((len(values), len(space.axes)), np.float32)
    scaled = np.empty(len(space.pulse), np.float32)
    for i in range(len(values)):
        place_row(space, values[i], scaled, points[i])
    return points
