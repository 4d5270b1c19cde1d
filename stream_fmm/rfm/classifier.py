"""The receive feedback model as a river classifier."""

from typing import Any, Literal, Self

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats
from stream_fmm.errors import InputError
from stream_fmm.inputs import Label, Rows
from stream_fmm.learning.columns import ABSURD
from stream_fmm.learning.fitting import fit_space
from stream_fmm.learning.learner import Learner
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.learning.space import Space
from stream_fmm.rfm.layers import Settings, attribute, build_layers, layers_from_state, layers_state


class RFMClassifier(Learner):
    """Layers of fuzzy rules that weigh every class alike, however rare. Its ratios are not calibrated probabilities.

    Parameters
    ----------
    max_terms
        The longest rule.
    tolerance
        How far a rule's quality may fall when it takes one more term (the paper's β).
    threshold
        The attribution ratio at which a layer decides a row. It is our choice: the paper has none.
    max_layers
        The most layers.
    memory
        How many rows are kept for each class, to build the layers from.
    stationary
        Keep a sample of all rows. By default half of the memory goes to the newest, which follows drift.
    axes
        "learned" for rules on discriminant axes, or "input" for rules on the features themselves, as in the paper.
    balanced
        Choose and fire rules so that every class counts alike. False follows the paper's equations.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), RFMClassifier(), metrics.GeometricMean())
    >>> bool(score.get() > 0.88)
    True
    """

    _growth = 0.2  # layers change only at a refit

    def __init__(
        self,
        max_terms: int = 5,
        tolerance: float = 0.02,
        threshold: float = 0.6,
        max_layers: int = 5,
        memory: int = 200,
        stationary: bool = False,
        axes: Literal["learned", "input"] = "learned",
        balanced: bool = True,
    ) -> None:
        if not (1 <= max_terms <= 100 and 1 <= max_layers <= 100):
            raise InputError("max_terms and max_layers must be from 1 to 100")
        if not (0 <= tolerance <= 1 and 0 <= threshold <= 1):
            raise InputError("tolerance and threshold must be from 0 to 1")
        if axes not in ("learned", "input"):
            raise InputError('axes must be "learned" or "input"')
        self.max_terms, self.tolerance, self.threshold = max_terms, tolerance, threshold
        self.max_layers, self.balanced = max_layers, balanced
        self.memory, self.stationary, self.axes = memory, stationary, axes
        super().__init__(Memory(memory, recent_share=0.0 if stationary else 0.5))
        self._settings = Settings(max_terms, tolerance, threshold, max_layers, balanced)
        self._fit_layers()

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The model as published: on the features, and a row is undecided only if its best ratios tie."""
        published: dict[str, Any] = {"axes": "input", "balanced": False, "threshold": 0.0, "max_layers": 100}
        published |= {"memory": 1000, "stationary": True}
        return cls(**published | settings)

    def _learn_row(self, table: Floats, label: int, row_id: int) -> Label | None:
        return None if label == UNLABELLED else super()._learn_row(table, label, row_id)

    def _absorb(self, table: Floats, label: int) -> int:
        return UNLABELLED

    def _refit(self, forgetting: bool) -> None:
        self._fit_layers()

    def _fit_layers(self) -> None:
        values, labels = self._memory.values, self._memory.labels
        self._space, self._centre = Space.empty(), np.zeros(0)
        if values.size == 0:
            points, self._variances = np.empty((len(values), 0)), np.ones(0)
        elif self.axes == "learned":
            sensitivity = np.ones(values.shape[1], np.float32)
            self._space, placed = fit_space(values, labels, self._columns.typed, sensitivity, principal=False)
            points, self._variances = placed.astype(np.float64), np.ones(placed.shape[1])
        else:
            known = np.abs(values) < ABSURD
            self._centre = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
            points = self._place(values)
            self._variances = np.where(points.var(axis=0) > 1 / ABSURD, points.var(axis=0), 1.0)
        self._layers = build_layers(points, labels, len(self._classes), self._settings)

    def _place(self, table: Floats) -> Floats:
        if self.axes == "learned":
            return self._space.place(table).astype(np.float64)
        fitted = table[:, : len(self._centre)]
        return np.where(np.abs(fitted) < ABSURD, fitted, self._centre)

    def _scores(self, table: Floats) -> Floats:
        if not self._layers:
            return np.tile(np.array(self._counts, np.float64), (len(table), 1))
        return attribute(self._layers, self._place(table), self._variances) + 1e-300

    def risks(self, rows: Rows) -> Floats:
        """Each row's risk for each of `classes`, in the first layer."""
        if not (self._layers and len(rows)):
            return np.zeros((len(rows), len(self._classes)))
        return np.vstack([self._layers[0].risks(self._place(t), self._variances) for t in self._blocks(rows)])

    def undecided(self, rows: Rows) -> Flags:
        """Which rows the first layer does not decide. They lie between classes, so their labels teach most."""
        if not (self._layers and len(rows)):
            return np.zeros(len(rows), bool)
        return ~np.concatenate([self._layers[0].ratios(self._place(t))[1] for t in self._blocks(rows)])

    def state(self) -> State:
        layers = layers_state(self._layers) | {"variances": self._variances}
        return super().state() | {"space": self._space.state(), "centre": self._centre, "layers": layers}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._space = Space.from_state(state["space"], len(self._columns))
        self._centre = expect(state["centre"], np.float64, -1)
        require(len(self._centre) <= len(self._columns) and UNLABELLED not in self._memory.labels)
        features = len(self._space.axes) if self.axes == "learned" else len(self._centre)
        self._variances = expect(state["layers"]["variances"], np.float64, features)
        self._layers = layers_from_state(state["layers"], len(self._classes), features, self._settings)
