"""Read rules and answers in the sensors' own names and units."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from stream_fmm.arrays import Floats, Ints
from stream_fmm.features import Feature
from stream_fmm.fmm.pruning import confidence_factors
from stream_fmm.inputs import Label
from stream_fmm.learning.columns import ABSURD
from stream_fmm.results import Condition, Driver, Explanation, Prediction, Rule
from stream_fmm.rules import wording
from stream_fmm.rules.ruleset import CORRECT, COVERAGE, HIT_RATE, PRECISION, SUPPORT, RuleSet

type Units = Mapping[str, str | None]

_DRIVERS = 3
_LEAST_SHARE, _LEAST_MERIT = 0.05, 0.2
"""Below these, a sensor says too little to be named beside the first one."""
_PLAIN_BONUS = 2.0
"""A sensor's mean reads best, so another of its statistics must tell this much more to be shown instead."""


class RuleReader:
    """Where `baseline` is not NaN, the rules and rows hold departures from it: ratios for magnitudes."""

    def __init__(
        self, rules: RuleSet, features: Sequence[Feature], units: Units, baseline: Floats | None = None
    ) -> None:
        self._rules, self._features, self._units = rules, features, units
        self._baseline = np.full(len(features), np.nan) if baseline is None else baseline

    @cached_property
    def _factors(self) -> Floats:
        return confidence_factors(self._rules.labels, *self._rules.figures[:, [SUPPORT, CORRECT]].T)

    @cached_property
    def _sensors(self) -> tuple[list[str], Ints]:
        """Their names, and each column's."""
        numbers: dict[str, int] = {}
        sensor_of = [numbers.setdefault(feature.sensor, len(numbers)) for feature in self._features]
        return list(numbers), np.array(sensor_of, np.int64)

    @cached_property
    def _bonus(self) -> Floats:
        return np.array([_PLAIN_BONUS if f.statistic in ("mean", "") else 1.0 for f in self._features])

    def listed(self, limit: int | None = None) -> list[Rule]:
        """Each class's best supported rule comes first, then each one's second best, and so on."""
        labels = self._rules.labels
        order = np.argsort(labels, kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        return [self._rule(index) for index in order[np.argsort(ranks, kind="stable")][:limit]]

    def rule(self, rule_id: int | None) -> Rule | None:
        return next(map(self._rule, np.flatnonzero(self._rules.ids == rule_id).tolist()), None)

    def _rule(self, index: int) -> Rule:
        rules, conditions, terms = self._rules, [], []
        for column, low, high in zip(
            *(part[index].tolist() for part in (rules.columns, rules.low, rules.high)), strict=True
        ):
            if column >= 0:
                conditions.append(condition := self._condition(column, low, high))
                bounds = wording.bounds(low, high, condition["unit"], self._relation(column))
                terms.append(f"{condition['feature']} is {bounds}")
        label = None if rules.labels[index] < 0 else rules.classes[rules.labels[index]]
        figures = rules.figures[index].tolist()
        return Rule(
            id=rules.ids.item(index),
            label=label,
            support=int(figures[SUPPORT]),
            precision=figures[PRECISION],
            coverage=figures[COVERAGE],
            hit_rate=figures[HIT_RATE],
            confidence_factor=self._factors.item(index),
            conditions=conditions,
            text=wording.rule(terms, label),
        )

    def _relation(self, column: int) -> str | None:
        if math.isnan(self._baseline[column]):
            return None
        return "ratio" if self._features[column].scale == "magnitude" else "offset"

    def _reading(self, column: int, value: float) -> float | None:
        """What the sensor shows, or None for a value that is missing or infinite."""
        if relation := self._relation(column):
            baseline = self._baseline.item(column)
            value = value * baseline if relation == "ratio" else value + baseline
        return float(value) if math.isfinite(value) else None

    def _condition(self, column: int, low: float, high: float) -> Condition:
        feature = self._features[column]
        return Condition(
            feature=self._rules.names[column],
            sensor=feature.sensor,
            unit=feature.unit(self._units.get(feature.sensor)),
            low=self._reading(column, low),
            high=self._reading(column, high),
            baseline=self._baseline.item(column) if self._relation(column) else None,
        )

    def explain(
        self,
        row: Floats,
        prediction: Prediction,
        memberships: Floats,
        scores: Callable[[Floats], Floats],
        held_back: Label | None = None,
    ) -> Explanation:
        """`memberships` has the row's in each class, and `scores` gives any rows' log scores for each."""
        rules, (sensors, sensor_of) = self._rules, self._sensors
        row = np.where(np.abs(row) < ABSURD, row, np.nan)
        ranking = np.argsort(-memberships, kind="stable").tolist()
        winner = ranking[0] if prediction["label"] is None else rules.classes.index(prediction["label"])
        second = next((label for label in ranking if label != winner), None)
        usual = rules.usual if rules.usual != winner or second is None or prediction["novel"] else second
        if prediction["novel"] or second is None:
            columns, shares = self._strangest(row, winner, prediction.get("sensors"))
        else:
            columns, shares = self._decisive(row, winner, sorted({second, usual}), scores, prediction["rule"])
        rule, present = self.rule(prediction["rule"]), set(sensor_of[~np.isnan(row)].tolist())
        why = Explanation(
            label=prediction["label"],
            confidence=prediction["confidence"],
            novel=prediction["novel"],
            rule=rule,
            membership=memberships.item(winner),
            runner_up=None if second is None else self._nearest_rule(row, second),
            runner_up_label=None if second is None else rules.classes[second],
            runner_up_membership=0.0 if second is None else memberships.item(second),
            held_back=held_back,
            drivers=[self._driver(row, *pair, usual, rule) for pair in zip(columns, shares, strict=True)],
            missing=[sensor for number, sensor in enumerate(sensors) if number not in present],
            text="",
        )
        why["text"] = wording.explanation(why)
        return why

    def _nearest_rule(self, row: Floats, label: int) -> Rule | None:
        """The class's rule with the fewest conditions that the row fails."""
        rules, own = self._rules, np.flatnonzero(self._rules.labels == label)
        values = np.append(row, np.nan)[rules.columns[own]]
        failed = ((values < rules.low[own]) | (values > rules.high[own])).sum(axis=1)
        return self._rule(own[failed.argmin()]) if len(own) else None

    def _strangest(self, row: Floats, label: int, named: list[str] | None) -> tuple[list[int], list[float]]:
        """The features farthest from a class, of the sensors `named` if there are any."""
        low, middle, high = self._rules.profiles[label]
        merit = np.abs(row - middle) / (high - low + 1e-9 * np.abs(middle) + 1 / ABSURD)
        merit = np.minimum(merit, ABSURD) * self._bonus + 1e-9
        if named:
            merit[[feature.sensor not in named for feature in self._features]] = np.nan
        columns = self._best_of_each_sensor(merit)
        return _leading(columns, merit[columns], merit[columns])

    def _decisive(
        self,
        row: Floats,
        winner: int,
        rivals: list[int],
        scores: Callable[[Floats], Floats],
        rule_id: int | None,
    ) -> tuple[list[int], list[float]]:
        """Ask the model again with each sensor in turn reading as a rival does, and share out the lost odds."""
        (sensors, sensor_of), profiles = self._sensors, self._rules.profiles
        effects, merit = np.zeros(len(sensors)), np.zeros(len(row))
        swapped = sensor_of == np.arange(-1, len(sensors))[:, None]
        for rival in rivals:
            own, other = profiles[winner], profiles[rival]
            odds = np.subtract(*scores(np.where(swapped, other[1], row))[:, [winner, rival]].T)
            lost = np.maximum(odds[0] - odds[1:], 0)
            effects += lost / (lost.sum() or 1)
            # The row's distance from the rival is averaged with its class's, so none stands out by chance.
            distance = np.sqrt(np.abs((row - other[1]) * (own[1] - other[1])))
            merit = np.fmax(
                merit, distance / (own[2] - own[0] + other[2] - other[0] + distance / 100 + 1 / ABSURD)
            )
        merit = np.where(np.isnan(row), np.nan, merit * self._bonus)
        in_rule = np.isin(np.arange(len(row)), self._rules.columns[self._rules.ids == rule_id])
        columns = self._best_of_each_sensor(merit * (1 + in_rule))
        return _leading(columns, effects[sensor_of[columns]] + 1e-6 * merit[columns], merit[columns])

    def _best_of_each_sensor(self, merit: Floats) -> Ints:
        """One column for each sensor that has any, best first."""
        order = np.argsort(-merit, kind="stable")[: np.count_nonzero(~np.isnan(merit))]
        return order[np.sort(np.unique(self._sensors[1][order], return_index=True)[1])]

    def _driver(self, row: Floats, column: int, share: float, usual: int, rule: Rule | None) -> Driver:
        unbounded, profile = (
            self._condition(column, -math.inf, math.inf),
            self._rules.profiles[usual, :, column],
        )
        conditions = (c for c in (rule["conditions"] if rule else ()) if c["feature"] == unbounded["feature"])
        driver = Driver(
            **next(conditions, unbounded),
            value=self._reading(column, row[column]) or 0.0,
            share=share,
            usual_label=self._rules.classes[usual],
            usual_low=self._reading(column, profile[0]),
            usual_high=self._reading(column, profile[2]),
            text="",
        )
        driver["text"] = wording.driver(driver)
        return driver


def _leading(columns: Ints, weights: Floats, merits: Floats) -> tuple[list[int], list[float]]:
    """The weightiest column, up to two more that say enough, and their shares of the weight."""
    shares = weights / (weights.sum() or 1)
    order = np.argsort(-shares, kind="stable")[:_DRIVERS]
    order = order[(order == order[:1]) | ((shares[order] >= _LEAST_SHARE) & (merits[order] >= _LEAST_MERIT))]
    return columns[order].tolist(), shares[order].tolist()
