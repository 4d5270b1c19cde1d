"""The scale, axes and estimates of missing values, against slow and obvious references."""

import numpy as np
import pytest

from stream_fmm.learning import axes
from stream_fmm.learning import scale as scaling
from stream_fmm.learning.columns import typed
from stream_fmm.learning.fitting import fit_space
from stream_fmm.learning.scale import fit_scale
from stream_fmm.learning.space import MEAN
from tests.streams import blobs


def scale_rows(scale, values):
    scaled, limits = np.empty(values.shape, np.float32), np.float32([[-99], [99]])
    scaling.scale_rows(scale, limits.repeat(values.shape[1], axis=1), values, scaled)
    return scaled


def correlated(rows=300, features=6):
    values, labels = blobs(rows, features, apart=1)
    return values @ np.random.default_rng(1).normal(size=(features, features)), labels


def test_scale_is_asinh_of_robust_offsets_and_logs_magnitudes_first():
    values = np.random.default_rng(0).lognormal(3, 1, (101, 2))
    plain = values.copy()
    plain[:, 1] = np.log1p(values[:, 1] / (0.1 * np.median(values[:, 1])))
    low, centre, high = np.quantile(plain, [0.25, 0.5, 0.75], axis=0)
    expected = np.arcsinh((plain - centre) / (high - low) * 1.349)
    assert scale_rows(fit_scale(values, np.array([False, True])), values) == pytest.approx(expected, abs=1e-4)


def test_absurd_values_are_missing_and_leave_the_scale_alone():
    values = np.arange(50.0)[:, None]
    spoiled = np.vstack([values, [[1e300], [-np.inf], [np.nan]]])
    scale = fit_scale(spoiled, np.array([False]))
    assert (scale == fit_scale(values, np.array([False]))).all()
    assert np.isnan(scale_rows(scale, spoiled)[:, 0]).tolist() == [False] * 50 + [True] * 3


def test_the_axis_between_two_classes_is_fishers():
    values, labels = correlated(3000)
    values, labels = values[labels < 2].astype(np.float32), labels[labels < 2]
    moments = axes.measure_classes(values.copy(), labels, np.zeros(6, bool))
    (axis,) = axes.discriminant_axes(moments, axes.whitener(moments, np.ones(6, np.float32)))
    first, second = values[labels == 0], values[labels == 1]
    within = (np.cov(first.T) + np.cov(second.T)) / 2
    fisher = np.linalg.solve(0.98 * within + 0.02 * np.diag(np.diag(within)), first.mean(0) - second.mean(0))
    assert abs(axis @ fisher) / np.linalg.norm(axis) / np.linalg.norm(fisher) > 0.999


def test_missing_features_get_their_conditional_mean():
    values, labels = correlated()
    space, _ = fit_space(
        values, labels, [typed(name) for name in range(6)], np.ones(6, np.float32), principal=True
    )
    covariance, mean = np.linalg.inv(space.precision.astype(float)), space.seen[MEAN]
    expected = scale_rows(space.scale, values[:20])
    expected[:, :2] = mean[:2] + (expected[:, 2:] - mean[2:]) @ np.linalg.solve(
        covariance[2:, 2:], covariance[2:, :2]
    )
    values[:, :2] = np.nan
    assert space.place(values[:20]) == pytest.approx(expected @ space.axes.T, abs=2e-3)
