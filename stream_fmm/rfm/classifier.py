"""The receive feedback model as a river classifier."""

from typing import Literal

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.learning.columns import ABSURD
from stream_fmm.learning.fitting import fit_space
from stream_fmm.learning.learner import Learner
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.learning.space import Space, place_rows
from stream_fmm.rfm.layers import Layers, Settings, attribute, build_layers


class RFMClassifier(Learner):
    """Layers of fuzzy rules that weigh every class alike, however rare. Its ratios are not calibrated probabilities.

    Parameters
    ----------
    max_terms
        The longest rule.
    tolerance
        How far a rule's quality may fall when it takes one more term (the paper's β).
    threshold
        The attribution ratio at which a layer decides a row (δ).
    max_layers
        The most layers.
    memory
        How many rows are kept for each class, to build the layers from.
    stationary
        Keep a sample of all rows. By default half of the memory goes to the newest, which follows drift.
    axes
        "learned" for rules on discriminant axes, or "input" for rules on the features themselves, as in the paper.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), RFMClassifier(), metrics.GeometricMean())
    >>> bool(score.get() > 0.88)
    True
    """

    _growth = 0.1  # layers change only at a refit

    def __init__(
        self,
        max_terms: int = 5,
        tolerance: float = 0.02,
        threshold: float = 0.6,
        max_layers: int = 5,
        memory: int = 200,
        stationary: bool = False,
        axes: Literal["learned", "input"] = "learned",
    ) -> None:
        if not (1 <= max_terms <= 100 and 1 <= max_layers <= 100):
            raise InputError("max_terms and max_layers must be from 1 to 100")
        if not (0 <= tolerance <= 1 and 0 <= threshold <= 1):
            raise InputError("tolerance and threshold must be from 0 to 1")
        if axes not in ("learned", "input"):
            raise InputError('axes must be "learned" or "input"')
        self.max_terms, self.tolerance, self.threshold, self.max_layers = (
            max_terms,
            tolerance,
            threshold,
            max_layers,
        )
        self.memory, self.stationary, self.axes = memory, stationary, axes
        super().__init__(Memory(memory, recent_share=0.0 if stationary else 0.5))
        self._space = Space.empty()
        self._centre = np.zeros(0)
        self._refit(forgetting=False)

    def _learn_row(self, row: Floats, label: int, row_id: int) -> None:
        if label != UNLABELLED:
            super()._learn_row(row, label, row_id)

    def _absorb(self, row: Floats, label: int) -> tuple[int, float]:
        return 0, np.nan

    def _refit(self, forgetting: bool) -> None:
        values, labels = self._memory.values, self._memory.labels.copy()
        if values.size == 0:
            self._space, self._centre = Space.empty(), np.zeros(0)
            points, variances = np.empty((len(values), 0)), np.ones(0)
        elif self.axes == "learned":
            sensitivity = np.ones(values.shape[1], np.float32)
            self._space, placed = fit_space(values, labels, self._columns.typed, sensitivity, principal=False)
            points, variances = placed.astype(np.float64), np.ones(placed.shape[1])
        else:
            known = np.abs(values) < ABSURD
            self._centre = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
            points = self._place(values)
            variances = np.where(np.ptp(points, axis=0) > 0, points.var(axis=0), 1.0)
        settings = Settings(self.max_terms, self.tolerance, float(self.threshold), self.max_layers)
        self._layers = build_layers(points, labels, len(self._classes), variances, settings)

    def _place(self, table: Floats) -> Floats:
        if self.axes == "learned":
            return place_rows(tuple(self._space), table).astype(np.float64)
        fitted = table[:, : len(self._centre)]
        return np.where(np.abs(fitted) < ABSURD, fitted, self._centre)

    def _probabilities(self, table: Floats) -> Floats:
        if len(self._layers.terms) == 0:
            return np.tile(np.divide(self._counts, self.learned), (len(table), 1))
        return attribute(*self._layers, self._place(table), float(self.threshold))

    def state(self) -> State:
        fitted = {"space": self._space._asdict(), "centre": self._centre, "layers": self._layers._asdict()}
        return super().state() | fitted

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._space = Space.from_state(state["space"], len(self._columns))
        self._centre = expect(state["centre"], np.float64, -1)
        require(len(self._centre) <= len(self._columns) and UNLABELLED not in self._memory.labels)
        features = len(self._space.axes) if self.axes == "learned" else len(self._centre)
        self._layers = Layers.from_state(state["layers"], len(self._classes), features)
