"""Watch the balance of the classes, and raise an alert when an input looks like a rare one."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.inputs import Features, Label, Rows
from stream_fmm.learning.memory import UNLABELLED
from stream_fmm.results import ImbalanceReport, RareAlert
from stream_fmm.rfm.classifier import RFMClassifier
from stream_fmm.rfm.report import Outcome, imbalance_report, minorities

RECENT_ROWS = 1000


class ImbalanceDetector(RFMClassifier):
    """An `RFMClassifier`, with the same settings, that also counts classes and alerts on the rare ones.

    Examples
    --------
    >>> detector = ImbalanceDetector()
    >>> for i in range(200):
    ...     leak = i % 20 == 19
    ...     detector.learn_one({"flow": 9 - 2 * leak + i % 7 / 10}, "leak" if leak else "normal")
    >>> detector.report()["imbalance_ratio"]
    19.0
    >>> detector.alert_one({"flow": 7.2})
    {'label': 'leak', 'share': 0.05}
    """

    tests_itself = True
    """False where its alerts pass through a model, which then calls `record` with those that it issued."""

    @cached_property
    def _recent(self) -> deque[tuple[int, Outcome]]:
        """The id and outcome of the newest rows."""
        return deque()

    @cached_property
    def _older(self) -> Counter[Outcome]:
        return Counter()

    def record(self, row_id: int, outcome: Outcome) -> None:
        self._recent.append((row_id, outcome))
        if len(self._recent) > RECENT_ROWS:
            self._older[self._recent.popleft()[1]] += 1

    def _learn_row(self, table: Floats, label: int, row_id: int) -> Label | None:
        if self.tests_itself and label != UNLABELLED:
            known = self._counts[label] > 0
            answer = self._classes[self._scores(table).argmax()] if known else None
            self.record(
                row_id, Outcome(self._classes[label], answer, answer if answer in self.minorities() else None)
            )
        return super()._learn_row(table, label, row_id)

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        super().forget(ids, labels)
        gone = set(zip(map(int, ids), labels, strict=True))
        self._recent = deque(row for row in self._recent if (row[0], row[1].truth) not in gone)
        self._respell(lambda label: label)

    def rename_class(self, old: Label, new: Label) -> None:
        super().rename_class(old, new)
        self._respell(lambda label: new if label == old else label)

    def _respell(self, spell: Callable[[Label | None], Label | None]) -> None:
        """Outcomes follow their classes, and go with a class that has gone."""
        renamed = {}
        for outcome in {*self._older, *(outcome for _, outcome in self._recent)}:
            truth, answer, alert = (
                y if (y := spell(label)) in self._class_index else None for label in outcome
            )
            if truth is not None:
                renamed[outcome] = Outcome(truth, answer, alert)
        self._recent = deque((i, renamed[outcome]) for i, outcome in self._recent if outcome in renamed)
        older, self._older = self._older, Counter()
        for outcome in filter(renamed.__contains__, older):
            self._older[renamed[outcome]] += older[outcome]

    def minorities(self) -> dict[Label, RareAlert]:
        return minorities(self.counts)

    def alert_rows(self, rows: Rows) -> list[RareAlert | None]:
        rare: dict[Any, RareAlert] = self.minorities()
        return list(map(rare.get, self.predict_rows(rows))) if rare else [None] * len(rows)

    def alert_one(self, x: Features) -> RareAlert | None:
        """The minority class that the input is assigned to, if it is assigned to one."""
        return self.alert_rows((x,))[0]

    def report(self) -> ImbalanceReport:
        """Recent figures cover the last 1,000 labelled rows. Each row was tested before it was learned."""
        recent = Counter(outcome for _, outcome in self._recent)
        return imbalance_report(
            self.counts, Counter(o.truth for o in recent.elements()), recent + self._older
        )

    def state(self) -> State:
        def table(rows: list[tuple[int, Outcome]]) -> np.ndarray:
            numbered = [(number, *map(self._class_index.__getitem__, outcome)) for number, outcome in rows]
            return np.array(numbered, np.int64).reshape(-1, 4)

        older = [(count, outcome) for outcome, count in self._older.items()]
        return super().state() | {"recent": table(list(self._recent)), "older": table(older)}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        labels: list[Label | None] = [*self._classes, None]
        for row_id, truth, answer, alert in state["recent"].tolist():
            self.record(row_id, Outcome(self._classes[truth], labels[answer], labels[alert]))
        for count, truth, answer, alert in state["older"].tolist():
            self._older[Outcome(self._classes[truth], labels[answer], labels[alert])] = count
