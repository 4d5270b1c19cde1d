"""Layers of fuzzy rules, one rule for each class in each layer.

Receive: a layer decides a row whose best attribution ratio is high enough. Update: the next layer is built from
the rows left undecided. Feedback: a row that no layer decides goes to the class of least risk.
"""

from typing import NamedTuple

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints, kernel, lean_kernel

BELOW, PEAK, ABOVE = range(3)
"""A term is 1 at its class's mean, and falls to 0 at the nearest other mean on each side (infinite if none)."""


class Layers(NamedTuple):
    terms: Floats
    """Layer, class, corner, feature. The peaks of a class that has no rows in a layer are NaN."""
    rules: Ints
    """Layer, class, then the features of that rule's terms, padded with -1."""
    variances: Floats

    @classmethod
    def from_state(cls, state: State, classes: int, features: int) -> Layers:
        depth = len(state["terms"])
        require((state["rules"] < features).all())
        return cls(
            expect(state["terms"], np.float64, depth, classes, 3, features),
            expect(state["rules"], np.int64, depth, classes, -1),
            expect(state["variances"], np.float64, features),
        )


class Settings(NamedTuple):
    max_terms: int
    tolerance: float
    threshold: float
    max_layers: int


def build_layers(points: Floats, labels: Ints, classes: int, variances: Floats, settings: Settings) -> Layers:
    terms = np.full((settings.max_layers, classes, 3, points.shape[1]), np.nan)
    rules = np.full((settings.max_layers, classes, settings.max_terms), -1)
    depth = 0
    while depth < settings.max_layers and len(labels) and points.shape[1]:
        present = np.flatnonzero(np.bincount(labels, minlength=classes))
        terms[depth, present] = _terms(_means(points, labels, classes)[present])
        usable = np.isfinite(terms[depth, present, BELOW]).any(axis=0)
        if len(present) == 1:
            rules[depth, present, 0] = 0  # a lone class's terms are 1 everywhere, so it always answers
        elif usable.any():
            qualities = _qualities(terms[depth], points, labels)[present]
            rules[depth, present] = _grow_rules(np.where(usable, qualities, -np.inf), settings)
        else:
            break
        undecided = _undecided(terms[depth], rules[depth], points, settings.threshold)
        depth += 1
        if undecided.all():
            break
        points, labels = points[undecided], labels[undecided]
    return Layers(terms[:depth].copy(), rules[:depth].copy(), variances)


@kernel
def _means(points: Floats, labels: Ints, classes: int) -> Floats:
    means, counts = np.zeros((classes, points.shape[1])), np.zeros(classes)
    for i in range(len(points)):
        counts[labels[i]] += 1
        for j in range(points.shape[1]):
            means[labels[i], j] += (points[i, j] - means[labels[i], j]) / counts[labels[i]]
    return means


def _terms(means: Floats) -> Floats:
    others = means[None]
    below = np.where(others < means[:, None], others, -np.inf).max(axis=1)
    above = np.where(others > means[:, None], others, np.inf).min(axis=1)
    return np.stack([below, means, above], axis=1)


@lean_kernel
def _degree(terms: Floats, label: int, feature: int, x: float) -> float:
    peak = terms[label, PEAK, feature]
    foot = terms[label, BELOW if x < peak else ABOVE, feature]
    return float(max(1 - (x - peak) / (foot - peak), 0.0))


@kernel
def _qualities(terms: Floats, points: Floats, labels: Ints) -> Floats:
    """Of each single term: half of 1 + its mean on its own class - its mean on the others, each class alike."""
    counts, qualities = np.zeros(len(terms)), np.full((len(terms), points.shape[1]), 0.5)
    present = 0
    for label in labels:
        present += counts[label] == 0
        counts[label] += 1
    for i in range(len(points)):
        for label in range(len(terms)):
            weight = (0.5 if label == labels[i] else -0.5 / (present - 1)) / counts[labels[i]]
            for j in range(points.shape[1] if counts[label] else 0):
                qualities[label, j] += weight * _degree(terms, label, j, points[i, j])
    return qualities


def _grow_rules(qualities: Floats, settings: Settings) -> Ints:
    """A rule fires the mean of its terms, so its quality is their mean quality, and greedy growth is a sort."""
    best = np.argsort(-qualities, axis=1, kind="stable")[:, : settings.max_terms]
    grown = np.take_along_axis(qualities, best, axis=1).cumsum(axis=1) / np.arange(1, best.shape[1] + 1)
    holds = np.isfinite(grown[:, 1:]) & (grown[:, 1:] >= grown[:, :-1] - settings.tolerance)
    best[:, 1:][~np.logical_and.accumulate(holds, axis=1)] = -1
    return np.pad(best, ((0, 0), (0, settings.max_terms - best.shape[1])), constant_values=-1)


@lean_kernel
def _receive(terms: Floats, rules: Ints, point: Floats, threshold: float, ratios: Floats) -> bool:
    """Fill in each class's attribution ratio, and say whether they decide the row."""
    total = first = second = 0.0
    for label in range(len(rules)):
        firing, length = 0.0, 0
        for feature in rules[label]:
            if feature >= 0:
                firing += _degree(terms, label, feature, point[feature])
                length += 1
        ratios[label] = firing = firing / max(length, 1)
        total, first, second = total + firing, max(first, firing), max(second, min(first, firing))
    for label in range(len(rules)):
        ratios[label] /= total
    return first > second and first >= threshold * total


@kernel
def _undecided(terms: Floats, rules: Ints, points: Floats, threshold: float) -> Flags:
    undecided, ratios = np.empty(len(points), np.bool_), np.empty(len(rules))
    for i in range(len(points)):
        undecided[i] = not _receive(terms, rules, points[i], threshold, ratios)
    return undecided


@kernel
def risks(terms: Floats, rules: Ints, variances: Floats, point: Floats) -> Floats:
    """Half the scaled distance to each class's mean, over the features of the layer's rules."""
    used, result = np.zeros(len(point), np.bool_), np.empty(len(rules))
    for feature in rules.flat:
        if feature >= 0:
            used[feature] = True
    for label in range(len(rules)):
        total = 0.0
        for j in range(len(point)):
            total += (point[j] - terms[label, PEAK, j]) ** 2 / variances[j] if used[j] else 0.0
        result[label] = np.sqrt(total) / 2 if rules[label, 0] >= 0 else np.inf
    return result


@kernel
def attribute(terms: Floats, rules: Ints, variances: Floats, points: Floats, threshold: float) -> Floats:
    """The ratios from the first layer that decides each row, or else shares that fall with the risk."""
    shares = np.empty((len(points), terms.shape[1]))
    for i in range(len(points)):
        for depth in range(len(terms)):
            if _receive(terms[depth], rules[depth], points[i], threshold, shares[i]):
                break
        else:
            risk, total = risks(terms[-1], rules[-1], variances, points[i]), 0.0
            for label in range(len(risk)):
                shares[i, label] = 1 / (risk[label] + 1e-9) + 1e-300
                total += shares[i, label]
            for label in range(len(risk)):
                shares[i, label] /= total
    return shares
