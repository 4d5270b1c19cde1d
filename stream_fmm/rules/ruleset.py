"""A table of rules, and which of them a row meets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints, kernel
from stream_fmm.inputs import Label
from stream_fmm.learning.columns import ABSURD
from stream_fmm.learning.scale import quantiles

SUPPORT, CORRECT, HIT_RATE, PRECISION, COVERAGE = range(5)
"""The columns of `RuleSet.figures`. `Rule` describes them; CORRECT counts the examples behind the hit rate."""
_TYPICAL = np.array([0.05, 0.5, 0.95])
_PROFILE_ROWS = 100


@dataclass(frozen=True)
class RuleSet:
    """`names` are the columns of the rows, and `labels` number `classes`. It never changes."""

    names: list[str]
    classes: list[Label]
    ids: Ints
    labels: Ints
    columns: Ints
    """For each rule, the column of each condition, padded with -1."""
    low: Floats
    high: Floats
    figures: Floats
    profiles: Floats
    """For each class and column, the low end, middle and high end of nine examples in ten."""
    usual: int = 0
    """The class with most examples."""

    @classmethod
    def of_boxes(
        cls,
        names: list[str],
        classes: list[Label],
        ids: Ints,
        labels: Ints,
        columns: Ints,
        low: Floats,
        high: Floats,
    ) -> Self:
        """Not yet measured. A bound of NaN is no condition."""
        columns = np.where(np.isnan(low), -1, columns)
        figures, profiles = np.zeros((len(ids), 5)), np.full((len(classes), 3, len(names)), np.nan)
        return cls(names, classes, ids, labels, columns, low, high, figures, profiles)

    @classmethod
    def empty(cls) -> Self:
        none, bounds = np.zeros(0, np.int64), np.zeros((0, 0))
        return cls.of_boxes([], [], none, none, none, bounds, bounds)

    def meeting(self, rule: int, values: Floats) -> Flags:
        return meeting(self.columns[rule], self.low[rule], self.high[rule], values)

    def first_met(self, answers: Ints, lows: Floats, highs: Floats) -> Ints:
        """For each row, the first rule of its answer's class that holds both of its ends, or -1."""
        met = np.empty(len(answers), np.int64)
        _first_met(self.labels, self.columns, self.low, self.high, answers, lows, highs, met)
        return met

    def ids_of(self, rules: Ints) -> list[int | None]:
        return [None if rule < 0 else self.ids.item(rule) for rule in rules.tolist()]

    def measured(self, values: Floats, truths: Ints, tested: Floats, outcomes: Ints) -> Self:
        """With the figures of these examples, best supported first. `outcomes` are the answers to the `tested` rows."""
        figures = np.zeros_like(self.figures)
        for rule, label in enumerate(self.labels.tolist()):
            met, passed, own = self.meeting(rule, values), self.meeting(rule, tested), outcomes == label
            right = truths[met & (truths >= 0)] == label
            shares = _share(right), _share(own[passed]), _share(passed[own])
            figures[rule] = met.sum(), right.sum(), *shares
        members = [np.flatnonzero(truths == label) for label in range(len(self.classes))]
        profiles = self.profiles.copy()
        for profile, rows in zip(profiles, members, strict=True):
            if len(rows):
                profile[:] = quantiles(values[rows[:: len(rows) // _PROFILE_ROWS + 1]], _TYPICAL)
        order = np.argsort(-figures[:, SUPPORT], kind="stable")
        ordered = {name: getattr(self, name)[order] for name in ("ids", "labels", "columns", "low", "high")}
        usual = int(np.argmax([*map(len, members), 0]))
        return replace(self, **ordered, figures=figures[order], profiles=profiles, usual=usual)

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        rules = cls(**state)
        count, width = expect(rules.columns, np.int64, -1, -1).shape
        for numbers in (rules.ids, rules.labels):
            expect(numbers, np.int64, count)
        for table, length in ((rules.low, width), (rules.high, width), (rules.figures, 5)):
            expect(table, np.float64, count, length)
        expect(rules.profiles, np.float64, len(rules.classes), 3, len(rules.names))
        require((rules.columns < len(rules.names)).all() and (rules.labels < len(rules.classes)).all())
        return rules


def _share(flags: Flags) -> float:
    return float(flags.mean()) if len(flags) else 0.0


def meeting(columns: Ints, low: Floats, high: Floats, values: Floats) -> Flags:
    """Which rows meet one rule. A missing value meets no condition."""
    met = np.ones(len(values), bool)
    for column, least, most in zip(columns.tolist(), low.tolist(), high.tolist(), strict=True):
        if column >= 0:
            met &= (values[:, column] >= max(least, -ABSURD)) & (values[:, column] <= min(most, ABSURD))
    return met


@kernel
def _first_met(
    labels: Ints,
    columns: Ints,
    low: Floats,
    high: Floats,
    answers: Ints,
    lows: Floats,
    highs: Floats,
    met: Ints,
) -> None:
    for i in range(len(answers)):
        met[i] = -1
        for rule in range(len(labels)):
            if labels[rule] != answers[i]:
                continue
            for k in range(columns.shape[1]):
                j = columns[rule, k]
                if j >= 0 and not (
                    low[rule, k] <= lows[i, j] and highs[i, j] <= high[rule, k] and abs(lows[i, j]) <= ABSURD
                ):
                    break
            else:
                met[i] = rule
                break
