"""Layers of fuzzy rules, one rule for each class in each layer. Equation numbers are the RFM paper's.

Receive: a layer decides a row whose best attribution ratio is high enough. Update: the next layer is built from
the rows left undecided. Feedback: a row that no layer decides goes to the class of least risk.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints

BELOW, PEAK, ABOVE = range(3)
"""A term is 1 at its class's mean, and falls to 0 at the nearest other mean on each side (infinite if none)."""


class Settings(NamedTuple):
    max_terms: int
    tolerance: float
    threshold: float
    max_layers: int
    balanced: bool


def _degrees(terms: Floats, values: Floats) -> Floats:
    """How well values fit terms, whose corners are on the first axis. 0 for a class without a term."""
    offsets = values - terms[PEAK]
    with np.errstate(over="ignore"):
        falls = np.maximum(offsets / (terms[BELOW] - terms[PEAK]), offsets / (terms[ABOVE] - terms[PEAK]))
    degrees: Floats = np.fmax(1 - falls, 0)
    return degrees


@dataclass(frozen=True)
class Layer:
    terms: Floats
    """Class, corner, feature. The corners of a class that has no rows in this layer are NaN."""
    rules: Ints
    """Class, then the features of that rule's terms, padded with -1."""
    settings: Settings

    @cached_property
    def _own(self) -> tuple[Floats, Floats]:
        """The corners of each rule's terms, and each term's weight in the rule's firing."""
        used = self.rules >= 0
        weights = used / (np.maximum(used.sum(axis=1, keepdims=True), 1) if self.settings.balanced else 1)
        return np.take_along_axis(self.terms, self.rules[:, None], axis=2).swapaxes(0, 1), weights

    def ratios(self, points: Floats) -> tuple[Floats, Flags]:
        """Each class's attribution ratio (Eq. 6 and 7), and whether the largest decides the row (Eq. 12)."""
        corners, weights = self._own
        firings = (_degrees(corners, points[:, self.rules]) * weights).sum(axis=2)
        ratios = firings / (firings.sum(axis=1, keepdims=True) + 1e-300)
        best = ratios.max(axis=1, keepdims=True)
        return ratios, (best[:, 0] >= self.settings.threshold) & ((ratios == best).sum(axis=1) == 1)

    def risks(self, points: Floats, variances: Floats) -> Floats:
        """Eq. 10 and 11: half the distance to each class's mean, over its rule's features.

        Balanced, it is scaled and over the features of all the rules, so that the classes' risks compare.
        """
        features = np.unique(self.rules[self.rules >= 0])
        own = (self.rules[:, :, None] == features).any(axis=1)
        weights = 1 / variances[features] if self.settings.balanced else own
        squares = ((points[:, None, features] - self.terms[:, PEAK, features]) ** 2 * weights).sum(axis=2)
        risks: Floats = np.fmin(np.sqrt(squares) / 2, np.inf)
        return risks


def build_layers(points: Floats, labels: Ints, classes: int, settings: Settings) -> list[Layer]:
    """The paper's Algorithm 1."""
    layers: list[Layer] = []
    while len(layers) < settings.max_layers and len(labels) and points.shape[1]:
        present, groups, counts = np.unique(labels, return_inverse=True, return_counts=True)
        members = groups == np.arange(len(present))[:, None]
        terms = np.full((classes, 3, points.shape[1]), np.nan)
        terms[present] = _terms(members @ (points - points[0]) / counts[:, None] + points[0])  # Eq. 2
        rules = np.full((classes, settings.max_terms), -1)
        usable = np.isfinite(terms[present, BELOW]).any(axis=0)
        if len(present) == 1:
            rules[present, 0] = 0  # a lone class's terms are 1 everywhere, so it always answers
        elif usable.any():
            rules[present] = _grow_rules(
                *_qualities(terms[present, PEAK], points, groups, settings.balanced), usable, settings
            )
        else:
            break
        layers.append(Layer(terms, rules, settings))
        undecided = ~layers[-1].ratios(points)[1]
        if undecided.all():
            break
        points, labels = points[undecided], labels[undecided]
    return layers


def _terms(means: Floats) -> Floats:
    below = [np.where(means < own, means, -np.inf).max(axis=0) for own in means]
    above = [np.where(means > own, means, np.inf).min(axis=0) for own in means]
    return np.stack([below, means, above], axis=1)


def _qualities(means: Floats, points: Floats, groups: Ints, balanced: bool) -> tuple[Floats, Floats]:
    """Each term's part in the numerator and in the denominator of a rule's quality.

    The paper's quality is the fuzzy confidence: the firing on the class's own rows over that on all rows.
    Balanced, it is half of 1 + the mean firing on its own class - that on the others, each class alike.
    """
    weights = 1 / np.bincount(groups)[groups] if balanced else np.ones(len(groups))
    own, total = np.empty((2, *means.shape))
    for feature, values in enumerate(points.T):
        # A value fires only the terms of the two means that it lies between, and those sum to 1.
        peaks, ranks = np.unique(means[:, feature], return_inverse=True)
        places = np.interp(values, peaks, np.arange(len(peaks))).clip(0, len(peaks) - 1)
        own[:, feature] = np.bincount(groups, weights * np.maximum(1 - np.abs(places - ranks[groups]), 0))
        lower, upper = places.astype(np.int64), weights * (places % 1)
        firing = np.bincount(lower, weights - upper, len(peaks) + 1) + np.bincount(
            lower + 1, upper, len(peaks) + 1
        )
        total[:, feature] = firing[ranks]
    if balanced:
        return (1 + own - (total - own) / (len(means) - 1)) / 2, np.ones_like(total)
    return own, total + 1e-300


def _grow_rules(numerators: Floats, denominators: Floats, usable: Flags, settings: Settings) -> Ints:
    """Eq. 3 to 5: add the best term, until the rule's quality would fall by more than the tolerance."""
    count = len(numerators)
    rules, each, free = (
        np.full((count, settings.max_terms), -1),
        np.arange(count),
        np.tile(usable, (count, 1)),
    )
    quality, sums = np.zeros(count), np.zeros((2, count, 1))
    for step in range(min(settings.max_terms, int(usable.sum()))):
        grown = np.where(free, (sums[0] + numerators) / (sums[1] + denominators), -np.inf)
        best = grown.argmax(axis=1)
        grows = grown[each, best] >= quality - settings.tolerance
        rules[grows, step], free[each, best] = best[grows], False
        quality = np.where(grows, grown[each, best], np.inf)
        sums[:, :, 0] += numerators[each, best], denominators[each, best]
    return rules


def attribute(layers: list[Layer], points: Floats, variances: Floats) -> Floats:
    """The ratios from the first layer that decides each row, or else shares that fall with the last layer's risk."""
    shares, decided = layers[0].ratios(points)
    for layer in layers[1:]:
        if not decided.all():
            shares[~decided], decided[~decided] = layer.ratios(points[~decided])
    if not decided.all():
        shares[~decided] = 1 / (layers[-1].risks(points[~decided], variances) + 1e-9)
    return shares


def layers_state(layers: list[Layer]) -> State:
    return {
        "terms": np.array([x.terms for x in layers]),
        "rules": np.array([x.rules for x in layers], np.int64),
    }


def layers_from_state(state: State, classes: int, features: int, settings: Settings) -> list[Layer]:
    require((state["rules"] < features).all())
    return [
        Layer(expect(terms, np.float64, classes, 3, features), expect(rules, np.int64, classes, -1), settings)
        for terms, rules in zip(state["terms"], state["rules"], strict=True)
    ]
