"""What is derived from the examples, and answers windows. Once made it never changes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from stream_fmm.archive import State
from stream_fmm.classes import Key, class_key
from stream_fmm.examples import Examples
from stream_fmm.fmm.classifier import FPRFMMClassifier
from stream_fmm.health import Provisional
from stream_fmm.inputs import Batch
from stream_fmm.results import ImbalanceReport, Prediction, Rule
from stream_fmm.rfm.detector import ImbalanceDetector

type Units = Mapping[str, str | None]


@dataclass(frozen=True)
class Fit:
    """`Fit()` has been taught nothing."""

    classifier: FPRFMMClassifier = field(default_factory=FPRFMMClassifier)
    detector: ImbalanceDetector = field(default_factory=ImbalanceDetector)
    normal: frozenset[Key] = frozenset()

    @classmethod
    def derive(cls, examples: Examples, normal: Collection[Key], previous: Fit | None = None) -> Self:
        """`normal` has the keys of the healthy classes. `previous` only saves time."""
        fit = cls(normal=frozenset(normal))
        if examples.classes:
            labels = [examples.classes[index] for index in examples.labels]
            fit.classifier.fit_rows(examples.batch, labels)
            fit.detector.fit_rows(examples.batch, labels)
        return fit

    def answer(
        self,
        batch: Batch,
        false_alarms: float,
        stream: str | None = None,
        provisional: Provisional | None = None,
        explain: bool = False,
        units: Units | None = None,
    ) -> list[Prediction]:
        predictions = self.classifier.answer_rows(batch, explain, units)
        for prediction in predictions:
            prediction["anomaly"] = None
            if (label := prediction["label"]) is None:
                prediction["status"] = "learning"
            elif prediction["novel"]:
                prediction["status"] = "unknown"
            else:
                prediction["status"] = "normal" if class_key(label) in self.normal else "fault"
        return predictions

    @property
    def theta(self) -> float:
        return self.classifier.current_theta

    @property
    def rule_count(self) -> int:
        return self.classifier.rule_count

    def rules(self, units: Units, limit: int | None = None) -> list[Rule]:
        return self.classifier.read_rules(units, limit)

    def imbalance(self) -> ImbalanceReport:
        return self.detector.report()

    def state(self) -> State:
        parts = {"classifier": self.classifier.state(), "detector": self.detector.state()}
        return parts | {"normal": sorted(self.normal)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            FPRFMMClassifier.from_state(state["classifier"]),
            ImbalanceDetector.from_state(state["detector"]),
            frozenset(state["normal"]),
        )
