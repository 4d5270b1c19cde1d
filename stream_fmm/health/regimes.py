"""Split one device's healthy windows into regimes: groups that would plainly flag each other."""

import numpy as np

from stream_fmm.arrays import Flags, Floats, Ints, Singles
from stream_fmm.health.scale import known, mean

MOST_REGIMES = 12
_APART = 6.0
"""The root mean square departure, in a regime's own spreads, at which a window is no part of it."""
_FARTHEST = 20.0
"""No one feature counts for more."""
_LEAST_SPREAD = 0.05
"""As a share of the spread over all the regimes."""
_SAMPLE, _SEED_ROWS, _ROUNDS = 128, 6, 8


def regimes_of(scaled: Floats) -> list[Ints]:
    """The rows of each, the densest first. A rare one may be a single row, and the last takes all that are left."""
    left = np.arange(len(scaled))
    if len(scaled) <= _SEED_ROWS + 1:
        return [left]
    middle = mean(scaled)
    offsets = known(scaled - middle)
    spreads = offsets.std(axis=0)
    varied = spreads > 1e-9 * np.abs(middle)
    points = (offsets[:, varied] / spreads[varied]).astype(np.float32)
    regimes: list[Ints] = []
    least = np.zeros(points.shape[1], np.float32)
    while len(left) > 1 and len(regimes) < MOST_REGIMES - 1:
        sample = points[left[:: len(left) // _SAMPLE + 1]]
        centre, variances = _grow(sample, _densest(sample, 2 if regimes else _SEED_ROWS), least)
        if not (inside := _near(points[left], centre, variances)).any():
            break
        least = least if regimes else variances
        regimes.append(left[inside])
        left = left[~inside]
    return [*regimes, left] if len(left) else regimes


def _densest(points: Singles, fewest: int) -> Flags:
    """The quarter of the points that lie closest about one of them."""
    norms = np.square(points).sum(axis=1)
    distances = norms[:, None] + norms - 2 * points @ points.T
    rank = min(max(len(points) // 4, fewest), len(points) - 1)
    radii = np.partition(distances, rank, axis=1)[:, rank]
    members: Flags = distances[radii.argmin()] <= radii.min()
    return members


def _grow(points: Singles, members: Flags, least: Singles) -> tuple[Singles, Singles]:
    """Take in near points until a gap is reached. Returns the centre and the variances."""
    for _ in range(_ROUNDS):
        own = points[members]
        centre, variances = own.mean(axis=0), np.maximum(own.var(axis=0) + _LEAST_SPREAD**2, least)
        members = members | _near(points, centre, variances)
        if members.sum() == len(own):
            break
    return centre, variances


def _near(points: Singles, centre: Singles, variances: Singles) -> Flags:
    squares = np.minimum(np.square(points - centre) / variances, _FARTHEST**2)
    near: Flags = squares.sum(axis=1) <= _APART**2 * points.shape[1]
    return near
