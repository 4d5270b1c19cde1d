"""Find the directions along which classes differ, and those along which they vary."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from stream_fmm.arrays import Flags, Ints, Singles

DISCRIMINANT_AXES = 31
PRINCIPAL_AXES = 12
_COVARIANCE_ROWS = 1536
_PRINCIPAL_WHITENING = 0.4
"""0 would leave the principal axes as they are, and 0.5 would make the classes round on them."""
_CHANCE, _CERTAINTY = 4, 100
"""Squared t statistics: one that chance often gives, and one beyond doubt."""
_CONTEXT_ROWS = 32
"""Context is smooth, and rises at each change of state, so this many rows of it are worth one of other features."""


class Moments(NamedTuple):
    """The classes on the scaled features."""

    rows: int
    means: Singles
    """Each class's. For context, what could differ from the commonest class's by chance is left out."""
    evidence: Singles
    """For each feature, the largest squared t statistic between the commonest class and another."""
    covariance: Singles
    """Pooled within the classes, each weighing as the square root of its size."""
    variances: Singles
    """Its diagonal, kept off zero, and more so while rows are few."""


def _class_means(scaled: Singles, groups: Ints, counts: Ints) -> Singles:
    """Also fills each missing value with its class's mean, or with the median if the class never had one."""
    members = (groups == np.arange(len(counts))[:, None]).astype(np.float32)
    means: Singles = members @ scaled / counts[:, None].astype(np.float32)
    if np.isnan(means).any():
        missing = np.isnan(scaled)
        scaled[missing] = 0
        means = members @ scaled / np.maximum(members @ ~missing, 1)
        np.copyto(scaled, means[groups], where=missing)
    return means


def measure_classes(scaled: Singles, groups: Ints, context: Flags) -> Moments:
    """`groups` numbers each row's class from 0. Missing values in `scaled` are filled in."""
    counts = np.bincount(groups)
    means = _class_means(scaled, groups, counts)
    step = len(scaled) // _COVARIANCE_ROWS + 1
    weights = counts[groups[::step]] ** -0.5
    residuals = scaled[::step] - means[groups[::step]]
    residuals *= np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
    covariance = residuals.T @ residuals
    variances = np.diag(covariance) + np.float32(0.005 + 0.5 / len(scaled))

    return Moments(len(scaled), *_weigh_evidence(means, counts, covariance, context), covariance, variances)


def _weigh_evidence(
    means: Singles, counts: Ints, covariance: Singles, context: Flags
) -> tuple[Singles, Singles]:
    usual = counts.argmax()
    offsets = means - means[usual]
    errors = np.where(context, _CONTEXT_ROWS, 1) / counts[:, None] + 1 / counts[usual]
    evidence = (offsets**2 / ((np.diag(covariance) + 1e-3) * errors)).astype(np.float32)
    return means - offsets * context * (_CHANCE / np.maximum(evidence, _CHANCE)), evidence.max(axis=0)


def whitener(moments: Moments, sensitivity: Singles) -> Singles:
    """The matrix that makes the classes round.

    The fewer the rows, the less it trusts correlations, and the more it damps features that tell little alone.
    """
    width = len(sensitivity)
    doubt = min(0.6, 0.3 * width / moments.rows)
    shrinkage = 0.02 + doubt
    damping = (
        2
        * doubt**2
        * min(float(moments.evidence.max()), _CERTAINTY)
        / (1 + (moments.evidence / _CHANCE) ** 2)
    )
    shrunk = moments.covariance * np.float32(1 - shrinkage)
    shrunk.flat[:: width + 1] = moments.variances * (1 - shrinkage + (shrinkage + damping) / sensitivity**2)
    factor, _ = lapack.spotrf(shrunk.T, lower=False, overwrite_a=True)
    inverse: Singles = lapack.strtri(factor, lower=False, overwrite_c=True)[0]
    return inverse.T


def discriminant_axes(moments: Moments, whitening: Singles) -> Singles:
    """The directions that separate the class means. A unit on each is one deviation within a class."""
    centres = ((moments.means - moments.means.mean(axis=0)) @ whitening.T).astype(np.float64)
    energies, mixes = np.linalg.eigh(centres @ centres.T)
    best = np.flatnonzero(energies > 1e-6 * (1 + energies[-1]))[::-1][:DISCRIMINANT_AXES]
    directions = (mixes[:, best].T @ centres) / np.sqrt(energies[best])[:, None]
    axes: Singles = directions.astype(np.float32) @ whitening
    return axes


def principal_axes(moments: Moments, sensitivity: Singles) -> Singles:
    """The directions along which the classes vary most. They tell apart classes that share a mean."""
    gain = sensitivity / np.sqrt(moments.variances)
    correlation = moments.covariance * gain * gain[:, None]
    width = len(gain)
    if width <= 2 * PRINCIPAL_AXES:
        energies, directions = np.linalg.eigh(correlation)
    else:
        # Subspace iteration from a fixed start is far cheaper than a full decomposition, and close enough.
        basis = np.cos(np.outer(np.arange(width) + 0.5, np.arange(PRINCIPAL_AXES + 4)) * np.pi / width)
        basis = basis.astype(np.float32)
        for _ in range(2):
            basis = np.linalg.qr(correlation @ (correlation @ basis) + 0.01 * basis)[0]
        energies, mixes = np.linalg.eigh(basis.T @ correlation @ basis)
        directions = basis @ mixes
    best = slice(None, -PRINCIPAL_AXES - 1, -1)
    axes = (directions[:, best] * np.maximum(energies[best], 0.05) ** -_PRINCIPAL_WHITENING).T * gain
    return np.asarray(axes, np.float32)
