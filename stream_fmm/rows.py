"""The learner and the detector for rows of the user's own features. Each row takes effect at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stream_fmm.archive import State
from stream_fmm.fmm.classifier import FPRFMMClassifier
from stream_fmm.health import FALSE_ALARMS
from stream_fmm.inputs import Label, Rows
from stream_fmm.learning.parsing import parse_label
from stream_fmm.results import Prediction, RareAlert
from stream_fmm.rfm.detector import ImbalanceDetector
from stream_fmm.rfm.report import Outcome
from stream_fmm.rules import Units

_TEST_BLOCK = 32
"""Of a batch, this many rows are tested together before they are learned."""
_DOUBT_ROWS = 500


@dataclass
class RowLearner:
    """A row raises a rare-class alert if the classifier names a minority class, or if the detector catches one.

    It catches one when both lean to the same minority class, and the classifier's doubt, which is the probability
    that it gives that class, is more than on all but `false_alarms` of the common classes' rows.
    """

    classifier: FPRFMMClassifier = field(default_factory=FPRFMMClassifier)
    detector: ImbalanceDetector = field(default_factory=ImbalanceDetector)
    doubts: list[float] = field(default_factory=list)
    """Those of the newest rows of common classes, from before they were learned."""
    ranked: list[float] = field(default_factory=list)
    """The same, largest first, as they stood a little while ago."""

    def __post_init__(self) -> None:
        self.detector.tests_itself = False

    def learn(
        self,
        rows: Rows,
        labels: Sequence[Label | None],
        ids: Sequence[int] | None = None,
        false_alarms: float = FALSE_ALARMS,
    ) -> list[Label | None]:
        """Returns the answer that each row got before it was learned. If any row is bad, none is learned."""
        labels = list(map(parse_label, labels))
        if len(labels) == 1:
            return self._learn_block(rows, labels, ids, false_alarms)
        self.classifier.check_rows(rows, labels, ids)
        blocks = (slice(start, start + _TEST_BLOCK) for start in range(0, len(labels), _TEST_BLOCK))
        return [
            answer
            for block in blocks
            for answer in self._learn_block(
                rows[block], labels[block], None if ids is None else ids[block], false_alarms
            )
        ]

    def _learn_block(
        self, rows: Rows, labels: Sequence[Label | None], ids: Sequence[int] | None, false_alarms: float
    ) -> list[Label | None]:
        classifier, rare, known = self.classifier, self.detector.minorities(), self.classifier.classes
        verdicts = (
            self._verdicts(rows, classifier.probability_rows(rows), rare, false_alarms) if rare else None
        )
        answers = classifier.learn_rows(rows, labels, ids)
        self.detector.learn_rows(rows, labels, ids)
        for row, label in enumerate(labels):
            if label is not None:
                alert, doubt = verdicts[row] if verdicts else (None, 0.0)
                outcome = Outcome(label, answers[row] if label in known else None, alert)
                self.detector.record(0 if ids is None else int(ids[row]), outcome)
                if verdicts and label not in rare:
                    self._remember(doubt)
        return answers

    def _remember(self, doubt: float) -> None:
        self.doubts.append(doubt)
        if len(self.doubts) > 1.1 * len(self.ranked):
            del self.doubts[:-_DOUBT_ROWS]
            self.ranked = sorted(self.doubts, reverse=True)

    def _verdicts(
        self,
        rows: Rows,
        probabilities: Sequence[Mapping[Label, float]],
        rare: Mapping[Label, RareAlert],
        false_alarms: float,
    ) -> list[tuple[Label | None, float]]:
        """Each row's alert, and its doubt, which is 0 if the classifier names a minority class itself."""
        allowed = int(false_alarms * (len(self.ranked) + 1))
        limit = self.ranked[allowed - 1] if allowed else 1.0
        verdicts: list[tuple[Label | None, float]] = []
        for row, shares in enumerate(probabilities):
            if (answer := max(shares, key=shares.__getitem__)) in rare:
                verdicts.append((answer, 0.0))
                continue
            label = max(rare, key=shares.__getitem__)
            caught = shares[label] > limit and self.detector.predict_rows(rows[row : row + 1])[0] == label
            verdicts.append((label if caught else None, shares[label]))
        return verdicts

    def predict(
        self,
        rows: Rows,
        explain: bool = False,
        units: Units | None = None,
        false_alarms: float = FALSE_ALARMS,
    ) -> list[Prediction]:
        predictions = self.classifier.answer_rows(rows, explain, units)
        if rare := self.detector.minorities():
            verdicts = self._verdicts(rows, [p["probabilities"] for p in predictions], rare, false_alarms)
            for prediction, (alert, _) in zip(predictions, verdicts, strict=True):
                prediction["rare"] = None if alert is None else rare[alert].copy()
        return predictions

    def refit_due(self, rows: Rows, labels: Sequence[Label | None]) -> bool:
        return self.classifier.refit_due(rows, labels) or self.detector.refit_due(rows, labels)

    @property
    def rules_due(self) -> bool:
        return self.classifier.rules_due

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        self.classifier.forget(ids, labels)
        self.detector.forget(ids, labels)

    def rename_class(self, old: Label, new: Label) -> None:
        self.classifier.rename_class(old, new)
        self.detector.rename_class(old, new)

    def state(self) -> State:
        doubts = {"doubts": np.array(self.doubts), "ranked": np.array(self.ranked)}
        return {"classifier": self.classifier.state(), "detector": self.detector.state()} | doubts

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The state of a model of format 1 will do too."""
        return cls(
            FPRFMMClassifier.from_state(state["classifier"]),
            ImbalanceDetector.from_state(state["detector"]),
            *(list(map(float, state.get(name, ()))) for name in ("doubts", "ranked")),
        )
