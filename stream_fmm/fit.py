"""What is derived from the examples, and answers windows. Once made it never changes."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Flags, Floats
from stream_fmm.features.feature import Feature, name_from_state, name_state
from stream_fmm.fmm.scorer import BoxScorer
from stream_fmm.health import FALSE_ALARMS, Provisional, forecast, report
from stream_fmm.health.baselines import Baseline, Baselines
from stream_fmm.health.distance import Measured
from stream_fmm.health.naming import Named, Namer
from stream_fmm.health.provisional import WINDOWS
from stream_fmm.health.sensors import sensors_behind
from stream_fmm.inputs import Batch, Label
from stream_fmm.learning.fitting import one_thread
from stream_fmm.reasons import Reasons
from stream_fmm.results import Explanation, Prediction, Rule
from stream_fmm.rfm.second_opinion import BUDGET_SHARE
from stream_fmm.rules import RuleSet, Units, nothing_learned
from stream_fmm.teaching.classes import Key, class_key
from stream_fmm.teaching.examples import Examples, stack

_MARGIN_SHARE, _ANOMALY_SHARE = 0.9, 0.3
"""The most of the budget that the margin may spend, and the least that the anomaly gets. Their flags overlap."""
_SURE = 0.9


class Judged(NamedTuple):
    """Windows as arrays. `measured` and `anomalies` need a baseline, and `named` a taught class."""

    moved: Floats
    measured: Measured | None
    anomalies: Floats | None
    named: Named | None


@dataclass(frozen=True)
class Fit:
    """`Fit()` has been taught nothing. One with a `namer` and no `baselines` is a plain classifier."""

    namer: Namer | None = None
    baselines: Baselines | None = None
    reasons: Reasons | None = None
    _token: object = field(default_factory=object, init=False)
    _limits: dict[float, tuple[float, float]] = field(default_factory=dict, init=False)

    @classmethod
    def derive(
        cls, examples: Examples, normal: Collection[Key], previous: Fit | None = None, described: bool = True
    ) -> Self:
        """`normal` has the keys of the healthy classes. `previous` only lends the rules that still hold."""
        if not examples.classes:
            return cls()
        healthy = np.array([class_key(label) in normal for label in examples.classes])
        with one_thread():
            sure = forecast.trusted(examples, healthy[examples.labels])
            if not sure.all():
                examples = examples.rows(
                    sure | cls._fitted(examples.rows(sure), healthy)[0]._passes(examples)
                )
            fit, moved = cls._fitted(examples, healthy)
            return fit._described(moved, previous) if described else fit

    @classmethod
    def _fitted(cls, examples: Examples, healthy: Flags) -> tuple[Self, Examples]:
        """Also returns the examples as the fleet's usual device would have read them."""
        baselines = None
        if healthy.any():
            baselines, examples = Baselines.derive(examples, healthy[examples.labels])
        return cls(Namer.derive(examples, healthy), baselines), examples

    def _passes(self, examples: Examples) -> Flags:
        """Which forecasts are not flagged, and lie too near the baseline to move it much."""
        assert self.baselines
        passes = np.zeros(len(examples.labels), bool)
        for stream in np.unique(examples.streams[examples.forecast]):
            rows = examples.forecast & (examples.streams == stream)
            baseline = self.baselines.of(None if stream < 0 else examples.stream_names[stream])
            judged = self.judge(examples.batch.values[rows], FALSE_ALARMS, baseline)
            passes[rows] = self._healthy(judged) & (cast(Measured, judged.measured).peaks <= forecast.REACH)
        return passes

    def _healthy(self, judged: Judged) -> Flags:
        assert self.namer and judged.named
        return self.namer.healthy[judged.named.labels] & (judged.named.doubt <= 1)

    def _described(self, moved: Examples, previous: Fit | None = None) -> Self:
        """With the reasons, which change no answer."""

        def judge(values: Floats, baseline: Baseline | None) -> Named:
            return cast(Named, self.judge(values, FALSE_ALARMS, baseline).named)

        rules = previous.reasons.rule_set if previous and previous.reasons else RuleSet.empty()
        return replace(
            self, reasons=Reasons.derive(moved, cast(Namer, self.namer), self.baselines, judge, rules)
        )

    @cached_property
    def classes(self) -> list[Label]:
        return self.namer.scorer.classes if self.namer else []

    @cached_property
    def _flags(self) -> tuple[str, ...]:
        """A plain classifier's classes are no faults of any sensor."""
        return ("unknown", "fault") if self.baselines else ("unknown",)

    @property
    def _has_faults(self) -> bool:
        return self.namer is not None and not self.namer.healthy.all()

    def baseline_of(
        self, batch: Batch, stream: str | None, provisional: Provisional | None
    ) -> Baseline | None:
        """A stream's own, or else its provisional one if the fleet's passed its windows, or else the fleet's."""
        if self.baselines is None:
            return provisional.baseline(batch.names) if provisional else None
        baseline = self.baselines.of(stream)
        if baseline.source == "own" or provisional is None or provisional.seen < WINDOWS:
            return baseline
        token, adopted = provisional.adopted
        if token is not self._token:
            assert self.namer
            if adopted := provisional.baseline(self.namer.features):
                passed = self._healthy(self.judge(provisional.windows(), FALSE_ALARMS, baseline))
                adopted = self.baselines.adopt(adopted) if passed.mean() > 0.5 else None
            provisional.adopted = self._token, adopted
        return adopted or baseline

    def judge(self, values: Floats, false_alarms: float, baseline: Baseline | None) -> Judged:
        """The columns are the fit's features or, if it was taught nothing, the baseline's."""
        measured = anomalies = None
        margin, share = self._shared(false_alarms)
        if baseline:
            measured = baseline.gauge.measure(values)
            anomalies = baseline.anomalies(measured, share)
            if self.baselines:
                values = baseline.move(values, measured.regimes)
        own = baseline is not None and baseline.source != "fleet"
        named = (
            self.namer.name(values, margin, anomalies if self.baselines else None, own)
            if self.namer
            else None
        )
        return Judged(values, measured, anomalies, named)

    def _shared(self, false_alarms: float) -> tuple[float, float]:
        """The margin's limit, and the share of the budget that it and RFM's catches leave for the anomaly."""
        if (limits := self._limits.get(false_alarms)) is None:
            margin = self.namer.limit(_MARGIN_SHARE * false_alarms) if self.namer else 0.0
            spent = self.namer.margins.share_above(margin) if self.namer else 0.0
            spent += BUDGET_SHARE * false_alarms * self._has_faults
            left = max(false_alarms - spent, _ANOMALY_SHARE * false_alarms)
            limits = self._limits[false_alarms] = margin, left
        return limits

    def answer(
        self,
        batch: Batch,
        false_alarms: float,
        stream: str | None = None,
        provisional: Provisional | None = None,
        explain: bool = False,
        units: Units | None = None,
    ) -> list[Prediction]:
        batch = self._arranged(batch)
        baseline = self.baseline_of(batch, stream, provisional)
        judged = self.judge(batch.values, false_alarms, baseline)
        predictions = self._predictions(judged)
        flagged = [row for row, own in enumerate(predictions) if own["status"] in self._flags]
        if flagged:
            for row, sensors in zip(flagged, self._sensors(batch, judged, flagged), strict=True):
                predictions[row]["sensors"] = sensors
        if self.reasons and judged.named:
            self.reasons.annotate(predictions, judged.moved, judged.named, false_alarms)
        for row, prediction in enumerate(predictions if explain else ()):
            prediction["explanation"] = self._explanation(prediction, batch, judged, row, baseline, units)
        return predictions

    def _sensors(self, batch: Batch, judged: Judged, rows: list[int]) -> list[list[str]]:
        """Those that depart most from the baseline or, in a plain classifier, from the class."""
        if self.namer and judged.named and not self.baselines:
            return sensors_behind(
                batch.names, self.namer.departures(judged.moved[rows], judged.named.labels[rows])
            )
        return sensors_behind(batch.names, cast(Measured, judged.measured).departures[rows])

    def _explanation(
        self,
        prediction: Prediction,
        batch: Batch,
        judged: Judged,
        row: int,
        baseline: Baseline | None,
        units: Units | None,
    ) -> Explanation:
        moved, measured, _, named = judged
        regime = measured.regimes.item(row) if measured else 0
        if self.reasons and named:
            return self.reasons.explain(
                prediction, moved[row], named.held_back.item(row), units, baseline, regime
            )
        if baseline is None or measured is None:
            return nothing_learned()
        features, window = (
            cast(tuple[Feature, ...], batch.names),
            (batch.values[row], measured.departures[row]),
        )
        return report.explain(prediction, features, *window, baseline, regime, units or {})

    def _arranged(self, batch: Batch) -> Batch:
        """A fit may be older than a model's newest sensors."""
        if self.namer is None or batch.names is self.namer.features:
            return batch
        if batch.names == self.namer.features:
            return Batch(self.namer.features, batch.values)
        return stack([batch], self.namer.features)

    def _predictions(self, judged: Judged) -> list[Prediction]:
        """A novel window's confidence is cut to less than half."""
        count, named, classes = len(judged.moved), judged.named, self.classes
        anomalies = [None] * count if judged.anomalies is None else judged.anomalies.tolist()
        if named is None or self.namer is None:
            return [
                {
                    "label": None,
                    "confidence": 0.0,
                    "probabilities": {},
                    "novel": anomaly is not None and anomaly > 1,
                    "rule": None,
                    "rare": None,
                    "anomaly": anomaly,
                    "status": "learning" if anomaly is None else "unknown" if anomaly > 1 else "normal",
                    "sensors": [],
                }
                for anomaly in anomalies
            ]
        healthy = self.namer.healthy.tolist()
        return [
            {
                "label": classes[label],
                "confidence": shares[label] / (2 * doubt) if doubt > 1 else shares[label],
                "probabilities": dict(zip(classes, shares, strict=True)),
                "novel": doubt > 1,
                "rule": None,
                "rare": None,
                "anomaly": anomaly,
                "status": "unknown" if doubt > 1 else "normal" if healthy[label] else "fault",
                "sensors": [],
            }
            for label, doubt, shares, anomaly in zip(
                named.labels.tolist(),
                named.doubt.tolist(),
                named.probabilities.tolist(),
                anomalies,
                strict=True,
            )
        ]

    def departures(self, batch: Batch, stream: str | None, provisional: Provisional | None) -> Floats:
        """Of each feature from the stream's baseline, in healthy spreads that count ever less beyond 5, or 0."""
        own = self._arranged(batch)
        if (baseline := self.baseline_of(own, stream, provisional)) is None:
            return np.zeros(batch.values.shape)
        departures = Batch(own.names, baseline.gauge.measure(own.values).departures.astype(np.float64))
        return np.nan_to_num(stack([departures], batch.names).values)

    def undecided(self, batch: Batch, stream: str | None, provisional: Provisional | None) -> Flags:
        """Which windows RFM's first layer leaves undecided, where the namer is not sure either."""
        if self.reasons is None or len(self.classes) < 2:
            return np.zeros(len(batch), bool)
        batch = self._arranged(batch)
        moved, *_, named = self.judge(
            batch.values, FALSE_ALARMS, self.baseline_of(batch, stream, provisional)
        )
        unsure = cast(Named, named).probabilities.max(axis=1) < _SURE
        return unsure & self.reasons.opinion.classifier.undecided(Batch(batch.names, moved))

    def baseline(
        self, features: tuple[Feature, ...], stream: str, provisional: Provisional
    ) -> report.BaselineReport:
        """What a stream is judged against, for display. `features` are the model's."""
        batch = self._arranged(Batch(features, np.empty((0, len(features)))))
        baseline = self.baseline_of(batch, stream, provisional)
        return report.describe(baseline, cast(tuple[Feature, ...], batch.names), provisional.seen)

    @property
    def theta(self) -> float:
        return (self.namer.scorer if self.namer else BoxScorer()).current_theta

    @property
    def rule_count(self) -> int:
        return len(self.reasons.rule_set.ids) if self.reasons else 0

    def rules(self, units: Units, limit: int | None = None, stream: str | None = None) -> list[Rule]:
        return self.reasons.rules(units, limit, stream) if self.reasons else []

    def state(self) -> State:
        if self.namer is None:
            return {}
        return {
            "features": [name_state(name) for name in self.namer.features],
            "namer": self.namer.state(),
            "baselines": self.baselines and self.baselines.state(),
            "reasons": self.reasons and self.reasons.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if not state:
            return cls()
        features = tuple(map(name_from_state, state["features"]))
        namer = Namer.from_state(state["namer"], features)
        baselines = state["baselines"] and Baselines.from_state(state["baselines"], len(features))
        return cls(
            namer, baselines, state["reasons"] and Reasons.from_state(state["reasons"], namer, baselines)
        )
