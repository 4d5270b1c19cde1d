"""The rules, explanations and rare-class alerts of windows. They describe a fit's answers and change none."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stream_fmm.archive import State, require
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.features import Feature
from stream_fmm.health.baselines import Baseline, Baselines
from stream_fmm.health.naming import Named, Namer, folds
from stream_fmm.inputs import Batch, Label
from stream_fmm.results import Explanation, Prediction, RareAlert, Rule
from stream_fmm.rfm.report import minorities
from stream_fmm.rfm.second_opinion import SecondOpinion
from stream_fmm.rules import RuleReader, RuleSet, Units, induce, sample
from stream_fmm.teaching.examples import Examples

type Judge = Callable[[Floats, Baseline | None], Named]
"""The fit's answers to a device's own readings."""

_NEW_DEVICES = 0.4
"""The share of the made-up windows that come from a device with no baseline."""


@dataclass(frozen=True)
class Reference:
    """The fleet's healthy reading of each feature, from which rules count: by ratio where `ratios` is set.

    A fit that knows no healthy class has NaN, and its rules are on the readings themselves.
    """

    readings: Floats
    ratios: Flags

    @classmethod
    def of(cls, features: tuple[Feature, ...], baselines: Baselines | None) -> Self:
        ratios = np.array([feature.scale == "magnitude" for feature in features], bool)
        if baselines is None:
            return cls(np.full(len(features), np.nan), ratios)
        readings = np.nan_to_num(baselines.scale.readings(baselines.targets[baselines.fleet[0]]))
        return cls(np.where(ratios & (readings <= 0), baselines.scale.floors, readings), ratios)

    @cached_property
    def _line(self) -> tuple[Floats, Floats]:
        known = ~np.isnan(self.readings)
        return np.where(known & self.ratios, self.readings, 1), np.where(
            known & ~self.ratios, self.readings, 0
        )

    def departures(self, moved: Floats) -> Floats:
        return (moved - self._line[1]) / self._line[0]

    def moved(self, departures: Floats) -> Floats:
        return departures * self._line[0] + self._line[1]


@dataclass(frozen=True)
class Reasons:
    """`counts` has each class's labelled windows, as they stood at the fit."""

    namer: Namer
    baselines: Baselines | None
    rule_set: RuleSet
    opinion: SecondOpinion
    counts: dict[Label, int]

    @classmethod
    def derive(
        cls, moved: Examples, namer: Namer, baselines: Baselines | None, judge: Judge, previous: RuleSet
    ) -> Self:
        """The examples are as the fleet's usual device would have read them."""
        classes, counts = namer.scorer.classes, dict(zip(moved.classes, moved.counts, strict=True))
        truths = np.array([classes.index(label) for label in moved.classes])[moved.labels]
        chosen = sample(truths)
        values, truths, streams = moved.batch.values[chosen], truths[chosen], moved.streams[chosen]
        reference, streams = Reference.of(namer.features, baselines), np.append(streams, -1)

        def on_new_devices(made: Floats, origins: Ints, random: np.random.Generator) -> None:
            """A device with no baseline yet reads off the fleet's, about as far as the known ones do."""
            if baselines and len(baselines.devices) > 1:
                rows = np.flatnonzero(random.random(len(made)) < _NEW_DEVICES)
                read = baselines.as_strangers_read(reference.moved(made[rows]), random)
                made[rows], origins[rows] = reference.departures(read), -1

        def answers(departures: Floats, origins: Ints) -> Ints:
            """Each made-up window is answered on the device of the example that it was made from."""
            if baselines is None:
                return judge(departures, None).labels
            labels = np.empty(len(origins), np.int64)
            for stream in np.unique(streams[origins]):
                rows = streams[origins] == stream
                baseline = baselines.of(None if stream < 0 else moved.stream_names[stream])
                labels[rows] = judge(
                    baseline.move_back(reference.moved(departures[rows]), 0), baseline
                ).labels
            return labels

        examples = Batch(namer.features, reference.departures(values))
        rules = induce(examples, truths, classes, answers, previous, on_new_devices)
        healthy = [label for label, well in zip(classes, namer.healthy, strict=True) if well]
        hidden = folds(moved.episodes[chosen], namer.healthy[truths]) if len(healthy) < len(classes) else []
        labels = [classes[truth] for truth in truths]
        opinion = SecondOpinion.derive(Batch(namer.features, values), labels, healthy, hidden)
        return cls(namer, baselines, rules, opinion, counts)

    @cached_property
    def _reference(self) -> Reference:
        return Reference.of(self.namer.features, self.baselines)

    @cached_property
    def _alerts(self) -> list[RareAlert | None]:
        """By class. A healthy class raises none, however rare."""
        rare = minorities(self.counts)
        return [None if y in self.opinion.healthy else rare.get(y) for y in self.namer.scorer.classes]

    def _reader(self, units: Units | None, baseline: Baseline | None, regime: int = 0) -> RuleReader:
        readings = self._reference.readings
        own = readings if baseline is None or self.baselines is None else baseline.move_back(readings, regime)
        return RuleReader(self.rule_set, self.namer.features, units or {}, own)

    def rules(self, units: Units, limit: int | None, stream: str | None) -> list[Rule]:
        """Bounds are those of a stream or, with none, of the only device that has a baseline or else the fleet."""
        if self.baselines and stream is None and len(self.baselines.devices) == 1:
            (stream,) = self.baselines.devices
        return self._reader(units, self.baselines.of(stream) if self.baselines else None).listed(limit)

    def annotate(
        self, predictions: list[Prediction], moved: Floats, named: Named, false_alarms: float
    ) -> None:
        """Fill in `rule` and `rare`. A window that fits no class has neither."""
        departures, rules, alerts = self._reference.departures(moved), self.rule_set, self._alerts
        met, labels = (
            rules.ids_of(rules.first_met(named.labels, departures, departures)),
            named.labels.tolist(),
        )
        if held := [
            row for row, fault in enumerate(named.held_back.tolist()) if fault >= 0 and alerts[fault]
        ]:
            faults = self.opinion.faults(Batch(self.namer.features, moved[held]), false_alarms)
            for row, fault in zip(held, faults, strict=True):
                if fault == rules.classes[named.held_back[row]]:
                    labels[row] = named.held_back[row]
        for prediction, rule, label in zip(predictions, met, labels, strict=True):
            if not prediction["novel"]:
                prediction["rule"], prediction["rare"] = rule, (alert := alerts[label]) and alert.copy()

    def explain(
        self,
        prediction: Prediction,
        moved: Floats,
        held_back: int,
        units: Units | None,
        baseline: Baseline | None,
        regime: int,
    ) -> Explanation:
        """Of one window, in its device's own readings. The memberships are the probabilities, after the budget."""
        reference, namer = self._reference, self.namer
        return self._reader(units, baseline, regime).explain(
            reference.departures(moved),
            prediction,
            np.array(list(prediction["probabilities"].values())),
            lambda departures: namer.scorer.score_rows(Batch(namer.features, reference.moved(departures))),
            None if held_back < 0 else self.rule_set.classes[held_back],
        )

    def state(self) -> State:
        return {
            "rules": self.rule_set.state(),
            "opinion": self.opinion.state(),
            "counts": [*self.counts.items()],
        }

    @classmethod
    def from_state(cls, state: State, namer: Namer, baselines: Baselines | None) -> Self:
        rules, opinion = RuleSet.from_state(state["rules"]), SecondOpinion.from_state(state["opinion"])
        require(rules.classes == namer.scorer.classes and len(rules.names) == len(namer.features))
        return cls(namer, baselines, rules, opinion, dict(state["counts"]))
