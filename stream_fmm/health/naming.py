"""Give a window its class: FPR-FMM scores each, and a fault must beat the healthy ones by a margin."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.features import Feature
from stream_fmm.fmm.scorer import BoxScorer
from stream_fmm.health.baselines import scale_of
from stream_fmm.health.budget import HeldOut
from stream_fmm.health.scale import Scale, known, mean
from stream_fmm.health.sensors import by_sensor
from stream_fmm.inputs import Batch
from stream_fmm.teaching.examples import Examples
from stream_fmm.teaching.sampling import evenly

_ROWS, _CLASS_ROWS, _FEWEST_ROWS = 2000, 500, 16
_HELD_OUT_ROWS = 4096
_SEVERITY = 0.5
"""A fault may come again stronger or weaker: this share of its departure is added to its spread."""
_SCALE = (("floors", np.float64), ("steps", np.float64), ("context", np.bool_))
_MISFIT = 4.0
"""A window fits a class if no sensor's features lie further from it, beyond chance, in spreads."""


class Named(NamedTuple):
    """For each window. `labels` and `held_back` number the classes, and the latter is -1 for none.

    `scores` are FPR-FMM's logarithms. `doubt` is above 1 for a window that fits no class that it could be given.
    """

    labels: Ints
    held_back: Ints
    doubt: Floats
    probabilities: Floats
    scores: Floats


@dataclass(frozen=True)
class Namer:
    """It sees windows as the fleet's usual device would read them. Its classes are the scorer's, in that order.

    `margins` are those of held-out healthy windows. `centres` and `gains` give each class's extent on the `scale`.
    """

    features: tuple[Feature, ...]
    scorer: BoxScorer
    healthy: Flags
    margins: HeldOut
    scale: Scale
    centres: Floats
    gains: Floats

    @classmethod
    def derive(cls, examples: Examples, healthy: Flags) -> Self:
        """`healthy` has a flag for each of the examples' classes."""
        well, features = healthy[examples.labels], cast(tuple[Feature, ...], examples.batch.names)
        chosen = _sample(examples.labels)
        scorer = _fitted(examples, chosen)
        order = [examples.classes.index(label) for label in scorer.classes]
        margins = [np.empty(0)]
        for hidden in folds(examples.episodes, well) if not healthy.all() else ():
            other, rows = _fitted(examples, chosen & ~hidden), np.flatnonzero(hidden)
            scores = other.score_rows(
                Batch(features, examples.batch.values[rows[evenly(rows, _HELD_OUT_ROWS)]])
            )
            kinds = healthy[[examples.classes.index(label) for label in other.classes]]
            if kinds.any():
                margins.append(scores[:, ~kinds].max(axis=1) - scores[:, kinds].max(axis=1))
        usual = int(np.argmax(np.bincount(examples.labels) * (healthy | ~healthy.any())))
        scale = scale_of(examples, examples.labels == usual)
        centres, gains = _extents(examples, chosen, scale, usual)
        held_out = HeldOut(np.concatenate(margins))
        return cls(features, scorer, healthy[order], held_out, scale, centres[order], gains[order])

    def limit(self, share: float) -> float:
        """The margin that a fault needs. A window that looks more healthy than not is never flagged by it."""
        return max(self.margins.limit(share), 0.0)

    def name(self, moved: Floats, limit: float, anomalies: Floats | None, own: bool) -> Named:
        """With no `anomalies` there is no healthy class, and the best class wins.

        `own` says that the windows were moved by their own device's baseline.
        """
        scores = self.scorer.score_rows(Batch(self.features, moved))
        best = labels = scores.argmax(axis=1)
        held_back, odds, doubt = np.full(len(moved), -1), scores, anomalies
        if doubt is None:
            doubt = self._misfit(moved, best)
        elif self._faults.size and (doubt.max(initial=0) > 1 or not self.healthy[best].all()):
            fault = self._faults[scores[:, self._faults].argmax(axis=1)]
            margins = scores[np.arange(len(moved)), fault] - scores[:, self.healthy].max(axis=1)
            lead, doubt = margins - limit, doubt.copy()
            if len(flagged := np.flatnonzero((lead > 0) | (doubt > 1))):
                lead[flagged], doubt[flagged] = self._settle(
                    moved[flagged], fault[flagged], margins[flagged], lead[flagged], doubt[flagged], own
                )
            odds = scores + (margins - lead)[:, None] * self.healthy
            labels = odds.argmax(axis=1)
            held_back = np.where(self.healthy[labels] & (margins > 0), best, -1)
        elif limit:
            odds = scores + limit * self.healthy
        weights = np.exp(odds - odds.max(axis=1, keepdims=True, initial=-np.inf))
        return Named(labels, held_back, doubt, weights / weights.sum(axis=1, keepdims=True), scores)

    def _settle(
        self, moved: Floats, fault: Ints, margins: Floats, lead: Floats, anomalies: Floats, own: bool
    ) -> tuple[Floats, Floats]:
        """Each flagged window's lead of its best fault over health, and its doubt.

        An abnormal window needs no margin: it is enough that it leans to the fault, or fits only that. A window
        that is not abnormal must fit the fault, and is otherwise healthy.
        """
        misfit, abnormal = self._misfit(moved, fault), anomalies > 1
        excused = misfit > 1 if own else (misfit > 1) | self._nearer_health(moved, fault)
        lead = np.where(abnormal, margins, np.where(excused, -lead, lead))
        if (unsure := abnormal & (lead <= 0) & (misfit <= 1)).any():
            rows = moved[unsure]
            healthy = np.min(
                [self._misfit(rows, int(label)) for label in np.flatnonzero(self.healthy)], axis=0
            )
            lead[unsure] = np.where(healthy > 1, np.log(np.maximum(healthy, 1)), lead[unsure])
        return lead, np.where(lead > 0, misfit, anomalies)

    def _nearer_health(self, moved: Floats, fault: Ints) -> Flags:
        """Whether each window is less than half way to its fault: a device may simply read a little differently."""
        scaled, gains = self.scale(moved), self.gains[fault]
        distances = [
            np.square(
                known((scaled - self.centres[label]) * gains * (self.gains[label] > 0)).clip(-1e3, 1e3)
            ).sum(axis=1)
            for label in (fault, *np.flatnonzero(self.healthy))
        ]
        nearer: Flags = np.argmin(distances, axis=0) > 0
        return nearer

    def departures(self, moved: Floats, labels: Ints | int) -> Floats:
        """From these classes, in their spreads."""
        return known((self.scale(moved) - self.centres[labels]) * self.gains[labels]).clip(-1e3, 1e3)

    def _misfit(self, moved: Floats, labels: Ints | int) -> Floats:
        """A window with no known feature fits nothing."""
        worst = by_sensor(self.features, self.departures(moved, labels)).max(axis=1, initial=0)
        return np.where(np.isnan(moved).all(axis=1), 2.0, worst / _MISFIT)

    @cached_property
    def _faults(self) -> Ints:
        return np.flatnonzero(~self.healthy)

    def state(self) -> State:
        arrays = {"healthy": self.healthy, "centres": self.centres, "gains": self.gains}
        return {
            "scorer": self.scorer.state(),
            "margins": self.margins.scores,
            **self.scale._asdict(),
            **arrays,
        }

    @classmethod
    def from_state(cls, state: State, features: tuple[Feature, ...]) -> Self:
        scorer = BoxScorer.from_state(state["scorer"])
        classes, width = len(scorer.classes), len(features)
        require(classes)
        return cls(
            features,
            scorer,
            expect(state["healthy"], np.bool_, classes),
            HeldOut.from_state(state["margins"]),
            Scale(*(expect(state[name], kind, width) for name, kind in _SCALE)),
            *(expect(state[name], np.float64, classes, width) for name in ("centres", "gains")),
        )


def _sample(labels: Ints) -> Flags:
    """The examples that boxes are grown on."""
    counts, quota, chosen = np.bincount(labels), _CLASS_ROWS, np.zeros(len(labels), bool)
    while quota > _FEWEST_ROWS and np.minimum(counts, quota).sum() > _ROWS:
        quota -= 1 + quota // 16
    for label, count in enumerate(counts):
        chosen[np.flatnonzero(labels == label)[evenly(np.arange(count), quota)]] = True
    return chosen


def _fitted(examples: Examples, rows: Flags) -> BoxScorer:
    labels = [examples.classes[label] for label in examples.labels[rows].tolist()]
    return BoxScorer().fit_rows(Batch(examples.batch.names, examples.batch.values[rows]), labels)


def folds(episodes: Ints, healthy: Flags) -> list[Flags]:
    """Every second healthy episode, and the others. If one holds most of the windows, its halves stand in."""
    if np.count_nonzero(healthy) < 2:
        return []
    _, numbers, sizes = np.unique(episodes[healthy], return_inverse=True, return_counts=True)
    odd, largest = numbers % 2 == 1, numbers == sizes.argmax()
    if sizes.max() > 0.75 * sizes.sum():
        odd[largest] = np.arange(sizes.max()) >= sizes.max() // 2
    first = healthy.copy()
    first[healthy] = odd
    return [first, healthy & ~first]


def _extents(examples: Examples, chosen: Flags, scale: Scale, usual: int) -> tuple[Floats, Floats]:
    """Each class's centre, and 1 over its spread. Context is left out: it looks strange after any change."""
    scaled, labels = scale(examples.batch.values[chosen]), examples.labels[chosen]
    own = [scaled[labels == label] for label in range(len(examples.classes))]
    centres = np.array([mean(rows) for rows in own])
    variances = known(np.array([mean(np.square(rows - c)) for rows, c in zip(own, centres, strict=True)]))
    variances += (
        variances[usual] + np.square(_SEVERITY * known(centres - centres[usual])) + np.square(scale.steps / 5)
    )
    variances *= 1 + 16 / np.square(np.bincount(labels))[:, None]
    return known(centres), variances**-0.5 * ~np.isnan(centres) * ~scale.context
