"""RFM's job on windows: to catch the rare faults that the false-alarm budget held back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.health.budget import HeldOut
from stream_fmm.inputs import Batch, Label
from stream_fmm.rfm.classifier import RFMClassifier

BUDGET_SHARE = 0.1
"""The part of the false-alarm budget that it may spend."""


@dataclass(frozen=True)
class SecondOpinion:
    """A window's margin is how much less risk RFM sees in its best fault than in its best healthy class.

    Its rules are on a few features, so it errs otherwise than the namer, which weighs them all.
    `margins` are those of healthy windows that a fit had not seen.
    """

    classifier: RFMClassifier
    healthy: list[Label]
    margins: HeldOut

    @classmethod
    def derive(cls, batch: Batch, labels: list[Label], healthy: list[Label], folds: list[Flags]) -> Self:
        def fitted(rows: Flags) -> SecondOpinion:
            own = Batch(batch.names, batch.values[rows]), [labels[row] for row in np.flatnonzero(rows)]
            return cls(
                RFMClassifier(max_layers=1, stationary=True, axes="input").fit_rows(*own),
                healthy,
                HeldOut(np.empty(0)),
            )

        margins = [fitted(~hidden)._margins(Batch(batch.names, batch.values[hidden]))[1] for hidden in folds]
        held_out = np.concatenate([np.empty(0), *margins])
        return cls(
            fitted(np.ones(len(labels), bool)).classifier, healthy, HeldOut(held_out[np.isfinite(held_out)])
        )

    def _margins(self, batch: Batch) -> tuple[Ints, Floats]:
        """Each window's best fault, and its margin."""
        risks = self.classifier.risks(batch)
        well = np.array([label in self.healthy for label in self.classifier.classes])
        faults = np.where(well, np.inf, risks)
        return faults.argmin(axis=1), risks.min(axis=1, where=well, initial=np.inf) - faults.min(axis=1)

    def faults(self, batch: Batch, false_alarms: float) -> list[Label | None]:
        """For each window, the fault whose margin passes the limit, if there is one."""
        limit, classes = max(self.margins.limit(BUDGET_SHARE * false_alarms), 0), self.classifier.classes
        best, margins = self._margins(batch)
        return [
            classes[fault] if margin > limit else None for fault, margin in zip(best, margins, strict=True)
        ]

    def state(self) -> State:
        return {
            "classifier": self.classifier.state(),
            "healthy": self.healthy,
            "margins": self.margins.scores,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        classifier = RFMClassifier.from_state(state["classifier"])
        return cls(classifier, list(state["healthy"]), HeldOut.from_state(state["margins"]))
