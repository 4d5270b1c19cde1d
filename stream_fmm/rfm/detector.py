"""Watch the balance of the classes, and raise an alert when an input looks like a rare one."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.inputs import Features, Label, Rows
from stream_fmm.learning.memory import UNLABELLED
from stream_fmm.results import ClassBalance, ImbalanceReport, RareAlert
from stream_fmm.rfm.classifier import RFMClassifier

RECENT_ROWS = 1000
MINORITY_RATIO = 2
"""A class is a minority when the commonest class has at least this many times its rows."""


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

    @cached_property
    def _recent(self) -> deque[tuple[int, Label]]:
        """The id and label of the newest rows."""
        return deque(maxlen=RECENT_ROWS)

    def _learn_row(self, table: Floats, label: int, row_id: int) -> Label | None:
        if label != UNLABELLED:
            self._recent.append((int(row_id), self._classes[label]))
        return super()._learn_row(table, label, row_id)

    def _absorb(self, table: Floats, label: int) -> tuple[int, float]:
        """Test before training: a row's score is 1 if it was recognised, and NaN if its class is new."""
        if not self._layers or label >= len(self._layers[0].rules):
            return UNLABELLED, np.nan
        return UNLABELLED, float(self._scores(table).argmax() == label)

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        super().forget(ids, labels)
        gone = set(zip(map(int, ids), labels, strict=True))
        kept = [row for row in self._recent if row not in gone and row[1] in self._class_index]
        self._recent = deque(kept, RECENT_ROWS)

    def rename_class(self, old: Label, new: Label) -> None:
        super().rename_class(old, new)
        self._recent = deque(((i, new if label == old else label) for i, label in self._recent), RECENT_ROWS)

    def _alerts_by_class(self) -> list[RareAlert | None]:
        most, total = max(self._counts, default=0), self.learned
        return [
            RareAlert(label=label, share=count / total) if count * MINORITY_RATIO <= most else None
            for label, count in zip(self._classes, self._counts, strict=True)
        ]

    def alert_rows(self, rows: Rows) -> list[RareAlert | None]:
        alerts = self._alerts_by_class()
        if not any(alerts):
            return [None] * len(rows)
        return [alerts[index] for index in self._scores(self._columns.table(rows)).argmax(axis=1).tolist()]

    def alert_one(self, x: Features) -> RareAlert | None:
        """The minority class that the input is assigned to, if it is assigned to one."""
        return self.alert_rows((x,))[0]

    def report(self) -> ImbalanceReport:
        """Recent figures cover the last 1,000 labelled rows, and recall the rows that are still in memory."""
        recent = Counter(label for _, label in self._recent)
        classes = []
        for index, alert in enumerate(self._alerts_by_class()):
            label, count = self._classes[index], self._counts[index]
            hits = self._memory.scores[(self._memory.labels == index) & ~np.isnan(self._memory.scores)]
            classes.append(
                ClassBalance(
                    label=label,
                    count=count,
                    share=count / self.learned,
                    recent_count=recent[label],
                    recent_share=recent[label] / max(recent.total(), 1),
                    minority=alert is not None,
                    recall=float(hits.mean()) if len(hits) else None,
                )
            )
        return ImbalanceReport(
            total=self.learned,
            imbalance_ratio=_ratio(self._counts),
            recent_imbalance_ratio=_ratio(recent.values()),
            minority_classes=[entry["label"] for entry in classes if entry["minority"]],
            classes=classes,
        )

    def state(self) -> State:
        recent = [(row_id, self._class_index[label]) for row_id, label in self._recent]
        return super().state() | {"recent": np.array(recent, np.int64).reshape(-1, 2)}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._recent.extend((int(row_id), self._classes[index]) for row_id, index in state["recent"].tolist())


def _ratio(counts: Iterable[int]) -> float | None:
    ordered = sorted(counts)
    return ordered[-1] / ordered[0] if ordered else None
