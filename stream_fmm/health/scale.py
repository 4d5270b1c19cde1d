"""The scale on which windows are compared, and statistics that skip missing values."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from stream_fmm.arrays import Flags, Floats
from stream_fmm.features import Feature
from stream_fmm.learning.columns import ABSURD

_LOG_FLOOR = 0.5
"""The share of a magnitude's usual size that is added before its logarithm, so that 0 is not infinitely far."""
_RESOLUTION = 0.01
"""A sensor that has never moved may do so by this share of its level."""


class Scale(NamedTuple):
    """A level stays as it is, and has a floor of 0. A magnitude becomes the logarithm of itself plus its floor.

    `steps` stand in for the spread of a feature that has never varied. `context` marks those that look back.
    """

    floors: Floats
    steps: Floats
    context: Flags

    @classmethod
    def of(cls, features: Sequence[Feature], usual: Floats) -> Self:
        sizes = np.abs(np.nan_to_num(usual))
        levels = {f.sensor: size for f, size in zip(features, sizes, strict=True) if f.statistic == "mean"}
        steps = _RESOLUTION * np.array([levels.get(f.sensor, 1.0) for f in features]) + 1e-9
        magnitudes = np.array([f.scale == "magnitude" for f in features], bool)
        floors = np.where(sizes > 1e-6 * steps, _LOG_FLOOR * sizes, steps)
        context = np.array([f.context for f in features], bool)
        return cls(floors * magnitudes, np.where(magnitudes, 0.5, steps), context)

    def __call__(self, values: Floats) -> Floats:
        scaled = sound(values)
        return np.log(np.abs(scaled) + self.floors, out=scaled, where=self.floors > 0)

    def readings(self, scaled: Floats) -> Floats:
        """Back in the sensors' own units."""
        logged = self.floors > 0
        return np.where(logged, np.maximum(np.exp(np.where(logged, scaled, 0)) - self.floors, 0), scaled)


def sound(values: Floats) -> Floats:
    """A copy in which infinite and absurd values are missing."""
    return np.where(np.abs(values) < ABSURD, values, np.nan)


def mean(rows: Floats) -> Floats:
    """Of each column's known values, or NaN."""
    means: Floats = rows.sum(axis=0) / (len(rows) or np.nan)
    if (gaps := np.isnan(means)).any():
        known = ~np.isnan(rows[:, gaps])
        counts = known.sum(axis=0)
        means[gaps] = rows[:, gaps].sum(axis=0, where=known) / np.where(counts, counts, np.nan)
    return means


def median(rows: Floats, use: Flags | bool = True) -> Floats:
    """Of each column's known values, or NaN. There is at least one row."""
    ordered = np.sort(np.where(use, rows, np.nan), axis=0)
    counts, columns = (~np.isnan(ordered)).sum(axis=0), np.arange(rows.shape[1])
    middle: Floats = (ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2
    return middle


def known(values: Floats) -> Floats:
    """With 0 for what is missing."""
    return np.where(np.isnan(values), 0.0, values)
