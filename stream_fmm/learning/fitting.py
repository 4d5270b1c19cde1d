"""Fit a space to the rows in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from stream_fmm.arrays import Floats, Ints, Singles
from stream_fmm.features import Feature
from stream_fmm.learning import axes
from stream_fmm.learning.scale import fit_scale, scale_rows
from stream_fmm.learning.space import Space

DISCRIMINANT_WEIGHT = 5.0
_CLEAR_SEPARATION = 3.0
"""An axis on which the class means lie fewer deviations apart than this gets less than the full weight."""
_MARGIN = 0.5
_NO_LIMITS = np.array([[-np.inf], [np.inf]], np.float32)


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def one_thread() -> Iterator[None]:
    """Matrices this small are faster on one thread, and results then do not depend on the count of cores."""
    threads = [(library, library.get_num_threads()) for library in _blas_libraries()]
    for library, _ in threads:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in threads:
            library.set_num_threads(count)


def fit_space(
    values: Floats, groups: Ints, features: Sequence[Feature], sensitivity: Singles, principal: bool
) -> tuple[Space, Singles]:
    """Returns the space and each row's point in it. `groups` numbers each row's class from 0.

    With `principal`, principal axes join the discriminant ones, and all are weighed and scaled so that the
    variances within a class sum to about 1.
    """
    scale = fit_scale(values, np.array([feature.scale == "magnitude" for feature in features]))
    scaled = np.empty(values.shape, np.float32)
    scale_rows(scale, _NO_LIMITS.repeat(len(features), axis=1), values, scaled)
    deviations = _deviation_columns(values, groups, features)
    for column in set(deviations.tolist()) - {-1}:
        if not values[:, column].all():
            scaled[np.ix_(values[:, column] == 0, deviations == column)] = np.nan
    moments = axes.measure_classes(scaled, groups, np.array([feature.context for feature in features]))
    whitening = axes.whitener(moments, sensitivity)
    chosen = axes.discriminant_axes(moments, whitening)
    centres = chosen @ moments.means.T

    # Woodbury's identity adds the spread of the class means to the inverse of the spread within classes.
    between = centres.var(axis=1, keepdims=True)
    separating = chosen * np.sqrt(between / (1 + between))
    precision = whitening.T @ whitening - separating.T @ separating

    if principal:
        weights = DISCRIMINANT_WEIGHT * np.minimum(np.ptp(centres, axis=1) / _CLEAR_SEPARATION, 1)
        chosen = np.vstack([chosen * weights[:, None], axes.principal_axes(moments, sensitivity)])
        within = ((chosen @ moments.covariance) * chosen).sum()
        chosen /= np.sqrt(max(within, (weights**2).sum() / 2, 1e-3))
    seen = np.stack([scaled.min(axis=0) - _MARGIN, scaled.max(axis=0) + _MARGIN, moments.means.mean(axis=0)])
    space = Space(scale, seen, deviations, precision, np.ascontiguousarray(chosen, np.float32))
    return space, scaled @ space.axes.T


def _deviation_columns(values: Floats, groups: Ints, features: Sequence[Feature]) -> Ints:
    """For each feature, its sensor's deviation column, if a window with no deviation means that it is stuck.

    A slow sensor may well repeat itself, so it must never have been flat. A fast one must be flat in less than half
    of each class, or flatness is part of that state.
    """
    fast = {feature.sensor for feature in features if feature.statistic == "roughness2"}
    lively = {}
    for column, feature in enumerate(features):
        if feature.statistic == "deviation":
            flat = values[:, column] == 0
            if not flat.any() or (feature.sensor in fast and (np.bincount(groups, flat - 0.5) < 0).all()):
                lively[feature.sensor] = column
    return np.array([lively.get(feature.sensor, -1) for feature in features], np.int64)
