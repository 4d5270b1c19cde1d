"""How far a window is from the nearest of some regimes, allowing for features that move together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stream_fmm.archive import State, expect
from stream_fmm.arrays import Flags, Floats, Ints, Singles, kernel
from stream_fmm.health.scale import Scale, known, mean, median
from stream_fmm.learning.columns import ABSURD

_SOFT, _FARTHEST = 5.0, 30.0
"""In spreads: a departure counts ever less beyond the first, and no more beyond the second."""
_SUPPORT = 0.6
"""Context may depart by this share of the window's largest other departure."""
BLANK = 100.0
"""The distance of a window that has no feature in common with any regime."""
_PRIOR_ROWS = 4
"""The fleet's median spread weighs as much as this many of a regime's own windows."""
_WANDER = 100.0
"""Widens a feature that moves slowly against the length of its run, which has shown little of its range."""
_EXTREME = 0.1
"""The share of the largest squared departure that is added to the variance, for features with rare spikes."""
_AXES, _AXIS_ROWS, _SHRINKAGE = 96, 1024, 0.05


class Measured(NamedTuple):
    """For each window: its nearest regime, its departures in spreads, and their size, which is about 1 if usual.

    `peaks` has the largest departure, which alone is not softened.
    """

    regimes: Ints
    departures: Singles
    distances: Floats
    peaks: Floats


class Gauge(NamedTuple):
    """A row of `centres` and `gains` for each regime. A gain is 1 over the spread, or 0 for a feature never seen.

    Departures along `axes`, in which healthy windows vary together, count for less. `rest` is the variance left.
    """

    floors: Floats
    context: Flags
    centres: Floats
    gains: Floats
    axes: Singles
    rest: float

    @classmethod
    def fit(cls, scale: Scale, regimes: Sequence[Floats], may_wander: Sequence[bool]) -> Self:
        """Each regime is some scaled windows, in time order."""
        centres, variances, counts = map(
            np.array, zip(*map(moments, regimes, may_wander, strict=True), strict=True)
        )
        varied = variances > np.square(1e-9 * centres) + 1e-30
        pooled = median(variances, varied & (counts >= np.minimum(counts.max(axis=0) // 2, _PRIOR_ROWS)))
        pooled = np.where(np.isnan(pooled), np.square(scale.steps) * (1 + counts / _PRIOR_ROWS), pooled)
        gains = ((variances * counts + pooled * _PRIOR_ROWS) / (counts + _PRIOR_ROWS)) ** -0.5
        centres, gains = known(centres), gains * ~np.isnan(centres)
        none = np.zeros((0, len(scale.floors)), np.float32)
        plain, step = (
            cls(0 * scale.floors, scale.context, centres, gains, none, 1.0),
            sum(map(len, regimes)) // _AXIS_ROWS + 1,
        )
        departures = [
            plain.only([i]).measure(rows[i % step :: step]).departures for i, rows in enumerate(regimes)
        ]
        return cls(scale.floors, scale.context, centres, gains, *_shared_axes(np.vstack(departures)))

    def only(self, regimes: Sequence[int] | Ints) -> Self:
        return self._replace(centres=self.centres[regimes], gains=self.gains[regimes])

    def measure(self, values: Floats) -> Measured:
        count = len(values)
        measured = Measured(
            np.empty(count, np.int64), np.empty(values.shape, np.float32), *np.empty((2, count))
        )
        _measure(*self, np.ascontiguousarray(values), *measured)
        return measured

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        centres = expect(state["centres"], np.float64, -1, width)
        return cls(
            expect(state["floors"], np.float64, width),
            expect(state["context"], np.bool_, width),
            centres,
            expect(state["gains"], np.float64, *centres.shape),
            expect(state["axes"], np.float32, -1, width),
            float(state["rest"]),
        )


def moments(rows: Floats, may_wander: bool) -> tuple[Floats, Floats, Ints]:
    """Each feature's mean, its widened variance, and the degrees of freedom of that."""
    centre = mean(rows)
    offsets = rows - centre
    squares, counts = np.square(known(offsets)), np.maximum((offsets == offsets).sum(axis=0) - 1, 0)
    variance = squares.sum(axis=0) / np.maximum(counts, 1)
    steps = np.square(known(offsets[1:] - offsets[:-1])).sum(axis=0)
    slowness = variance / (np.maximum(steps, variance) + 1e-300)
    return centre, variance * (1 + _WANDER * slowness * may_wander) + _EXTREME * squares.max(axis=0), counts


def _shared_axes(departures: Singles) -> tuple[Singles, float]:
    """Principal axes, each scaled so that taking it off a squared length leaves the Mahalanobis distance."""
    rows, width = departures.shape
    count = min(_AXES, rows // 4, width // 2)
    basis = np.random.default_rng(0).standard_normal((width, min(count + 8, width)), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(departures.T @ (departures @ basis))[0]
    inside = departures @ basis
    variances, mixes = np.linalg.eigh(inside.T @ inside / max(rows, 1))
    variances, mixes = np.maximum(variances[::-1][:count], 0), mixes[:, ::-1][:, :count]
    total = np.square(departures).sum() / max(rows, 1)
    rest = max(float(total - variances.sum()), 0) / max(width - count, 1) + _SHRINKAGE
    axes = (basis @ mixes * np.sqrt(variances / (variances + rest))).T
    return np.ascontiguousarray(axes, np.float32), rest


@kernel
def _measure(
    floors: Floats,
    context: Flags,
    centres: Floats,
    gains: Floats,
    axes: Singles,
    rest: float,
    values: Floats,
    regimes: Ints,
    departures: Singles,
    distances: Floats,
    peaks: Floats,
) -> None:
    """A window with nothing to compare is as far as can be."""
    width = len(floors)
    scaled, present = np.empty(width), np.empty(width)
    for row in range(len(values)):
        for j in range(width):
            x = values[row, j]
            present[j] = abs(x) < ABSURD
            scaled[j] = 0.0 if not present[j] else np.log(abs(x) + floors[j]) if floors[j] else x
        nearest, least, compared = 0, np.inf, 0.0
        for regime in range(len(centres)):
            total = count = 0.0
            for j in range(width):
                z = (scaled[j] - centres[regime, j]) * gains[regime, j] * present[j]
                total += z * z if z * z < _FARTHEST**2 else _FARTHEST**2
                count += present[j] if gains[regime, j] else 0.0
            if total / count < least:
                nearest, least, compared = regime, total / count, count
        squares = largest = 0.0
        for j in range(width if len(centres) else 0):
            scaled[j] = (scaled[j] - centres[nearest, j]) * gains[nearest, j] * present[j]
            largest = abs(scaled[j]) if abs(scaled[j]) > largest and not context[j] else largest
        for j in range(width):
            # Context stays high for a while after a fault is over, so it needs the window's own support.
            cap = min(largest * _SUPPORT, _FARTHEST) if context[j] else _FARTHEST
            z = cap if scaled[j] > cap else -cap if scaled[j] < -cap else scaled[j]
            z /= np.sqrt(np.sqrt(1 + (z / _SOFT) ** 2))
            departures[row, j] = z
            squares += z * z
        peaks[row] = largest
        for axis in range(len(axes)):
            along = np.float32(0)
            for j in range(width):
                along += axes[axis, j] * departures[row, j]
            squares -= float(along * along)
        regimes[row], distances[row] = (
            nearest,
            np.sqrt(max(squares, 0.0) / rest / compared) if compared else BLANK,
        )
