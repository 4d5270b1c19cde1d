"""Test-then-train scores, kept as counts so that a withdrawn label can be taken out again."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any, Self, TypedDict

from stream_fmm.inputs import Label


class ClassScore(TypedDict):
    """How often one class was recognised."""

    label: Label
    count: int
    recall: float


class ConfusionMatrix(TypedDict):
    """`counts[i][j]` is how often `labels[i]` was true and `labels[j]` had been predicted."""

    labels: list[Label]
    counts: list[list[int]]


class ScoreReport(TypedDict):
    """Scores of the predictions that were made before their labels were learned.

    `unanswered` counts those made while nothing had been learned; they are in no other figure.
    """

    scored: int
    unanswered: int
    accuracy: float | None
    balanced_accuracy: float | None
    recall: dict[Label, float]
    classes: list[ClassScore]
    confusion_matrix: ConfusionMatrix


class Scores:
    """How often each pair of true and predicted label occurred."""

    def __init__(self) -> None:
        self._pairs: Counter[tuple[Label, Label | None]] = Counter()

    def add(self, truths: Iterable[Label], predicted: Iterable[Label | None]) -> None:
        for pair in zip(truths, predicted, strict=True):
            self._pairs[pair] += 1

    def remove(self, truths: Iterable[Label], predicted: Iterable[Label | None]) -> None:
        self._pairs -= Counter(zip(truths, predicted, strict=True))

    def class_counts(self) -> Counter[Label]:
        """How often each label was true, answered or not."""
        counts: Counter[Label] = Counter()
        for (truth, _), count in self._pairs.items():
            counts[truth] += count
        return counts

    def report(self) -> ScoreReport:
        seen = {label for pair in self._pairs if pair[1] is not None for label in pair if label is not None}
        labels = sorted(seen, key=lambda label: (isinstance(label, str), label))
        counts = [[self._pairs[truth, answer] for answer in labels] for truth in labels]
        classes = [
            ClassScore(label=label, count=sum(row), recall=row[index] / sum(row))
            for index, (label, row) in enumerate(zip(labels, counts, strict=True))
            if any(row)
        ]
        scored = sum(score["count"] for score in classes)
        return ScoreReport(
            scored=scored,
            unanswered=self._pairs.total() - scored,
            accuracy=sum(self._pairs[label, label] for label in labels) / scored if scored else None,
            balanced_accuracy=fmean(score["recall"] for score in classes) if classes else None,
            recall={score["label"]: score["recall"] for score in classes},
            classes=classes,
            confusion_matrix=ConfusionMatrix(labels=labels, counts=counts),
        )

    def state(self) -> list[Any]:
        return [[truth, answer, count] for (truth, answer), count in self._pairs.items()]

    @classmethod
    def from_state(cls, state: list[Any]) -> Self:
        scores = cls()
        scores._pairs.update({(truth, answer): count for truth, answer, count in state})
        return scores
