"""Read rules and answers in the sensors' own names and units."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from stream_fmm.arrays import Floats, Ints
from stream_fmm.fmm import wording
from stream_fmm.fmm.boxes import HITS, ID, LABEL, SUPPORT, WINS
from stream_fmm.fmm.network import Network
from stream_fmm.fmm.pruning import confidence_factors
from stream_fmm.inputs import Label
from stream_fmm.learning.columns import ABSURD, Columns
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.results import Condition, Driver, Explanation, Prediction, Rule

_CONDITIONS = 4
_DRIVERS = 3
_LEAST_SHARE, _LEAST_MERIT = 0.05, 0.2
"""Below these, a sensor says too little to be named beside the first one."""
_PROFILE_ROWS = 100
_PLAIN_BONUS = 2.0
"""A sensor's mean reads best, so another of its statistics must tell this much more to be shown instead."""


class Rulebook:
    """A view of a model as it stands. Make a new one after learning."""

    def __init__(
        self,
        network: Network,
        memory: Memory,
        columns: Columns,
        classes: Sequence[Label],
        counts: Sequence[int],
        units: Mapping[str, str | None],
    ) -> None:
        self._network, self._memory, self._columns = network, memory, columns
        self._classes, self._units = classes, units
        self._commonest: list[int] = np.argsort(np.negative(counts), kind="stable").tolist()
        parts = [(f.sensor, f.statistic) for f in columns.typed]
        numbers = {
            sensor: number for number, sensor in enumerate(dict.fromkeys(sensor for sensor, _ in parts))
        }
        self._sensors = list(numbers)
        self._sensor_of = np.array([numbers[sensor] for sensor, _ in parts], np.int64)
        self._bonus = np.array([_PLAIN_BONUS if statistic in ("mean", "") else 1.0 for _, statistic in parts])
        self._profiles: dict[int, Floats] = {}

    @cached_property
    def _factors(self) -> Floats:
        return confidence_factors(self._network.boxes)

    def rules(self, limit: int | None = None) -> list[Rule]:
        """Each class's best supported rule comes first, then each one's second best, and so on."""
        boxes = self._network.boxes
        labels, supports = boxes.tally[[LABEL, SUPPORT], : boxes.size()]
        order = np.lexsort((-supports, labels))
        ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        return [self._rule(box) for box in order[np.argsort(ranks, kind="stable")][:limit]]

    def _rule(self, box: int) -> Rule:
        boxes = self._network.boxes
        index = int(boxes.tally[LABEL, box])
        low, high = self._network.bounds(box, self._memory)
        rival = next((other for other in self._commonest if other != index), index)
        telling = self._telling((low + high) / 2, index, rival)
        if self._network.on_features:
            columns = np.flatnonzero(~np.isnan(low))
        else:
            columns = self._best_of_each_sensor(telling)[:_CONDITIONS]
            columns = columns[: max(np.count_nonzero(telling[columns] >= _LEAST_MERIT), 1)]
        conditions = [self._condition(column, low, high) for column in columns.tolist()]
        label = None if index == UNLABELLED else self._classes[index]
        return Rule(
            id=int(boxes.stamps[ID, box]),
            label=label,
            support=int(boxes.tally[SUPPORT, box]),
            confidence_factor=float(self._factors[box]),
            precision=float((boxes.tally[HITS, box] + 1) / (boxes.tally[WINS, box] + 2)),
            coverage=float(
                boxes.tally[SUPPORT, box]
                / max(np.sum(self._memory.labels == index), boxes.tally[SUPPORT, box])
            ),
            conditions=conditions,
            text=wording.rule(conditions, label),
        )

    def _condition(self, column: int, low: Floats, high: Floats) -> Condition:
        sensor = self._sensors[self._sensor_of[column]]
        name, unit = str(self._columns.names[column]), self._units.get(sensor)
        return Condition(feature=name, sensor=sensor, unit=unit, low=low.item(column), high=high.item(column))

    def _profile(self, label: int) -> Floats:
        """The low end, middle and high end of what is typical of a class: nine rows in ten lie between the ends."""
        if label not in self._profiles:
            rows = np.flatnonzero(self._memory.labels == label)
            low, high = self._columns.ends(self._memory.values[rows[:: len(rows) // _PROFILE_ROWS + 1]])
            ordered = np.sort([low, (low + high) / 2, high], axis=1)
            places = np.rint(np.outer([0.05, 0.5, 0.95], np.isfinite(low).sum(axis=0) - 1)).astype(np.int64)
            self._profiles[label] = np.take_along_axis(ordered, places[:, None], axis=1)[:, 0]
        return self._profiles[label]

    def _telling(self, values: Floats, label: int, rival: int) -> Floats:
        """How far each value lies from a rival class, in the spreads of the two classes. NaN where it is missing.

        It is averaged with how far the whole class lies, so that a feature cannot stand out by chance.
        """
        own, other = self._profile(label), self._profile(rival)
        spread = own[2] - own[0] + other[2] - other[0]
        distance = np.sqrt(np.abs((values - other[1]) * (own[1] - other[1]))) if rival != label else spread
        telling = np.nan_to_num(distance / (spread + 0.01 * distance + 1 / ABSURD)) * self._bonus
        return np.where(np.isnan(values), np.nan, telling)

    def _best_of_each_sensor(self, merit: Floats) -> Ints:
        """One column for each sensor that has any, best first."""
        order = np.argsort(-merit, kind="stable")[: np.count_nonzero(~np.isnan(merit))]
        return order[np.sort(np.unique(self._sensor_of[order], return_index=True)[1])]

    def explain(self, row: Floats, prediction: Prediction, gaps: Floats) -> Explanation:
        """`gaps` is the strangeness of each feature for the predicted class."""
        ranking = np.argsort(np.negative(list(prediction["probabilities"].values())), kind="stable").tolist()
        boxes, memberships = self._network.strongest(row)
        winner, *losers = (label for label in ranking if boxes[label] >= 0)
        row = np.where(np.abs(row) < ABSURD, row, np.nan)
        rule, runner_up = self._rule(boxes[winner]), self._rule(boxes[losers[0]]) if losers else None
        drivers = self._drivers(row, boxes[winner], winner, [] if prediction["novel"] else losers, gaps)
        present = set(self._sensor_of[~np.isnan(row)].tolist())
        missing = [sensor for number, sensor in enumerate(self._sensors) if number not in present]
        return Explanation(
            label=prediction["label"],
            confidence=prediction["confidence"],
            novel=prediction["novel"],
            rule=rule,
            membership=memberships.item(winner),
            runner_up=runner_up,
            runner_up_membership=memberships.item(losers[0]) if losers else 0.0,
            drivers=drivers,
            missing=missing,
            text=wording.explanation(prediction, rule, runner_up, drivers, missing),
        )

    def _drivers(self, row: Floats, box: int, winner: int, losers: list[int], gaps: Floats) -> list[Driver]:
        """The sensors that told the winner from the runner-up and the usual class, or else the strangest ones."""
        usual = self._commonest[0] if self._commonest[0] != winner or not losers else losers[0]
        low, high = self._network.bounds(box, self._memory)
        shown = np.where(np.isnan(low), np.nan, row)
        if losers:
            rivals = sorted({losers[0], usual})
            merit = np.max([self._telling(shown, winner, rival) for rival in rivals], axis=0)
            columns = self._best_of_each_sensor(merit)
            effects = sum(self._effects(row, winner, rival) for rival in rivals) + np.zeros(
                len(self._sensors)
            )
            weights = effects[self._sensor_of[columns]] + 1e-6 * merit[columns]
        else:
            merit = np.where(np.isnan(shown), np.nan, (np.minimum(gaps, ABSURD) + 1e-9) * self._bonus)
            columns = self._best_of_each_sensor(merit)
            weights = merit[columns]
        shares = weights / (weights.sum() or 1)
        drivers: list[Driver] = []
        for place in np.argsort(-shares, kind="stable")[:_DRIVERS]:
            column = columns[place]
            if drivers and (shares[place] < _LEAST_SHARE or merit[column] < _LEAST_MERIT):
                continue
            least, _, most = (None if np.isnan(x) else x for x in self._profile(usual)[:, column].tolist())
            driver = Driver(
                **self._condition(column, low, high),
                value=row.item(column),
                share=shares.item(place),
                usual_label=self._classes[usual],
                usual_low=least,
                usual_high=most,
                text="",
            )
            driver["text"] = wording.driver(driver)
            drivers.append(driver)
        return drivers

    def _effects(self, row: Floats, winner: int, rival: int) -> Floats:
        """Ask the network again with each sensor in turn reading as the rival does, and share out the lost odds."""
        swapped = self._sensor_of == np.arange(-1, len(self._sensors))[:, None]
        probabilities = self._network.answer(
            np.where(swapped, self._profile(rival)[1], row), np.zeros(0, np.int64)
        )
        odds = np.log(probabilities[:, winner] + 1e-300) - np.log(probabilities[:, rival] + 1e-300)
        lost: Floats = np.maximum(odds[0] - odds[1:], 0)
        return lost / (lost.sum() or 1)
