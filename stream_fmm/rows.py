"""The learner and the detector for rows of the user's own features. Each row takes effect at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from stream_fmm.archive import State
from stream_fmm.fmm.classifier import FPRFMMClassifier
from stream_fmm.inputs import Label, Rows
from stream_fmm.results import Prediction
from stream_fmm.rfm.detector import ImbalanceDetector

_PLAUSIBLE = 0.1
"""The detector leans towards rare classes. Its alert stands only if the learner gives the class this probability."""


@dataclass
class RowLearner:
    classifier: FPRFMMClassifier = field(default_factory=FPRFMMClassifier)
    detector: ImbalanceDetector = field(default_factory=ImbalanceDetector)

    def learn(self, rows: Rows, labels: Sequence[Label | None], ids: Sequence[int] | None = None) -> None:
        self.classifier.learn_rows(rows, labels, ids)
        self.detector.learn_rows(rows, labels, ids)

    def refit_due(self, rows: Rows, labels: Sequence[Label | None]) -> bool:
        return self.classifier.refit_due(rows, labels) or self.detector.refit_due(rows, labels)

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        self.classifier.forget(ids, labels)
        self.detector.forget(ids, labels)

    def rename_class(self, old: Label, new: Label) -> None:
        self.classifier.rename_class(old, new)
        self.detector.rename_class(old, new)

    def predict(
        self, rows: Rows, explain: bool = False, units: Mapping[str, str | None] | None = None
    ) -> list[Prediction]:
        predictions = self.classifier.answer_rows(rows, explain, units)
        for prediction, alert in zip(predictions, self.detector.alert_rows(rows), strict=True):
            if alert and prediction["probabilities"].get(alert["label"], 0.0) >= _PLAUSIBLE:
                prediction["rare"] = alert
        return predictions

    def state(self) -> State:
        return {"classifier": self.classifier.state(), "detector": self.detector.state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The state of a model of format 1 will do too."""
        return cls(
            FPRFMMClassifier.from_state(state["classifier"]), ImbalanceDetector.from_state(state["detector"])
        )
