"""The fuzzy min-max classifier that users call."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from stream_fmm.archive import State, require
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.fmm import wording
from stream_fmm.fmm.input_axes import InputAxes
from stream_fmm.fmm.learned_axes import LearnedAxes
from stream_fmm.fmm.network import Network
from stream_fmm.fmm.novelty import Envelopes
from stream_fmm.fmm.rulebook import Rulebook
from stream_fmm.inputs import Features, Rows
from stream_fmm.learning.learner import Learner
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.results import Explanation, Prediction, Rule

MAX_BOXES = 100_000
_LEAST_PRIOR = 0.4
_NO_RULES = np.zeros(0, np.int64)

Units = Mapping[str, str | None]


class FPRFMMClassifier(Learner):
    """A fuzzy min-max network: each rule is a hyperbox, and an input goes to the class whose boxes it belongs to most.

    It takes raw units, intervals, missing values, and features and classes that first appear mid-stream.

    Parameters
    ----------
    theta
        The largest side of a box at the start. On learned axes, 1 is a row's typical distance from its class's mean.
    theta_floor
        What Θ decays towards. By default it is half of `theta`.
    decay
        The share of Θ's excess over its floor that is left after each row. 1 turns decay off.
    gamma
        How fast membership falls with distance: one number, or one for each feature (1 for those left out).
    max_boxes
        The hard budget of boxes. Each class needs at least one.
    prune_below
        A grown box whose confidence factor is at most this is dropped.
    contraction
        Whether boxes of different classes are cut apart when they overlap.
    memory
        How many rows are kept for each class, to derive axes and boxes from.
    axes
        "learned", or "input" for boxes on the features themselves, as in the paper.
    bounds
        With `axes="input"`, the `(low, high)` of each feature that does not already run from 0 to 1.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), FPRFMMClassifier(), metrics.Accuracy())
    >>> bool(score.get() > 0.88)
    True
    """

    def __init__(
        self,
        theta: float = 1.0,
        theta_floor: float | None = None,
        decay: float = 0.99,
        gamma: float | Mapping[Any, float] = 1.0,
        max_boxes: int = 512,
        prune_below: float = 0.1,
        contraction: bool = True,
        memory: int = 500,
        axes: Literal["learned", "input"] = "learned",
        bounds: Mapping[Any, tuple[float, float]] | None = None,
    ) -> None:
        self.theta, self.theta_floor, self.decay, self.gamma = theta, theta_floor, decay, gamma
        self.max_boxes, self.prune_below, self.contraction = max_boxes, prune_below, contraction
        self.memory, self.axes, self.bounds = memory, axes, bounds
        self._floor = theta / 2 if theta_floor is None else theta_floor
        self._check_settings()
        super().__init__(Memory(memory, recent_share=0.5), intervals=axes == "input", max_classes=max_boxes)
        shared = (self._columns, max_boxes, gamma, prune_below, contraction)
        self._network: Network = (
            LearnedAxes(*shared) if axes == "learned" else InputAxes(*shared, bounds or {})
        )
        self._envelopes = Envelopes()

    def _check_settings(self) -> None:
        gammas = self.gamma.values() if isinstance(self.gamma, Mapping) else [self.gamma]
        ranges = (self.bounds or {}).values()
        for holds, demand in (
            (
                0 <= self._floor <= self.theta < math.inf,
                "theta must be finite, and theta_floor from 0 up to theta",
            ),
            (0 < self.decay <= 1, "decay must be above 0 and at most 1"),
            (all(1e-6 <= gamma <= 1e6 for gamma in gammas), "gamma must be from 1e-6 to 1e6"),
            (1 <= self.max_boxes <= MAX_BOXES, f"max_boxes must be from 1 to {MAX_BOXES}"),
            (0 <= self.prune_below < 1, "prune_below must be at least 0 and below 1"),
            (self.axes in ("learned", "input"), 'axes must be "learned" or "input"'),
            (not ranges or self.axes == "input", "learned axes need no bounds: drop them, or use paper(...)"),
            (all(low < high for low, high in ranges), "each of the bounds must run from low to high"),
        ):
            if not holds:
                raise InputError(demand)

    @classmethod
    def paper(cls, theta: float = 0.3, **settings: Any) -> Self:
        """The network as published, for inputs from 0 to 1 or with declared `bounds`."""
        return cls(**{"theta": theta, "decay": 0.999, "max_boxes": 1024, "axes": "input", **settings})

    @property
    def current_theta(self) -> float:
        """Θ as it has decayed so far. On learned axes each class has its own, and this is the commonest class's."""
        return self._theta_after(max(self._counts, default=0))

    def _theta_after(self, class_rows: int) -> float:
        rows = class_rows if self.axes == "learned" else self._time
        return self._floor + (self.theta - self._floor) * self.decay**rows

    def _absorb(self, row: Floats, label: int) -> tuple[int, float]:
        theta = self._theta_after(0 if label == UNLABELLED else self._counts[label])
        run_start = self._run_start if self._fitted_at <= self._run_start else -1
        return self._network.absorb(row, label, self._time, theta, run_start), self._envelopes.absorb(
            row, label
        )

    def _refit(self, forgetting: bool) -> None:
        thetas = np.array([self._theta_after(count) for count in (*self._counts, 0)])
        self._network.refit(self._memory, self._priors(), thetas, forgetting)
        self._envelopes.refit(self._memory, self._columns, len(self._classes))

    def _priors(self) -> Floats:
        """A class's share counts only as far as labels look like independent draws, and never for much.

        Labels that come in long runs tell how much someone labelled, not how likely a state is.
        """
        shares = np.array(self._counts, np.float64) / max(self.learned, 1)
        changes_by_chance = self._time * (1 - shares @ shares)
        independence = min(self._changes / (changes_by_chance + 1), 1.0)
        priors: Floats = np.maximum(shares / shares.max(initial=1e-9), _LEAST_PRIOR) ** independence
        return priors

    def _probabilities(self, table: Floats) -> Floats:
        return self._network.answer(table, _NO_RULES)

    def _scores(self, table: Floats) -> Floats:
        return self._network.scores(table)

    def answer_rows(self, rows: Rows, explain: bool = False, units: Units | None = None) -> list[Prediction]:
        """The full prediction for each row. A novel input's confidence is cut to less than half."""
        table = self._columns.table(rows)
        if not self._classes:
            return [_no_prediction(explain) for _ in table]
        rules = np.empty(len(table), np.int64)
        probabilities = self._network.answer(table, rules)
        best = probabilities.argmax(axis=1)
        excesses = self._envelopes.excess(table, probabilities)
        classes = self._classes
        predictions: list[Prediction] = [
            {
                "label": classes[index],
                "confidence": shares[index] / (2 * excess) if excess > 1 else shares[index],
                "probabilities": dict(zip(classes, shares, strict=True)),
                "novel": excess > 1,
                "rule": rule,
                "rare": None,
            }
            for shares, index, excess, rule in zip(
                probabilities.tolist(), best.tolist(), excesses.tolist(), rules.tolist(), strict=True
            )
        ]
        if explain:
            book = self._rulebook(units)
            for row, index, prediction in zip(table, best, predictions, strict=True):
                prediction["explanation"] = book.explain(row, prediction, self._envelopes.gaps(row, index))
        return predictions

    def explain_one(self, x: Features, units: Units | None = None) -> Explanation:
        """The deciding rule, the runner-up, and the sensors that drove the choice. `units` is by sensor."""
        return self.answer_rows((x,), explain=True, units=units)[0]["explanation"]

    @property
    def rules(self) -> list[Rule]:
        return self.read_rules()

    @property
    def rule_count(self) -> int:
        return self._network.boxes.size()

    def read_rules(self, units: Units | None = None, limit: int | None = None) -> list[Rule]:
        """Each class's best supported rule comes first, then each one's second best, and so on."""
        return self._rulebook(units).rules(limit)

    def _rulebook(self, units: Units | None) -> Rulebook:
        return Rulebook(self._network, self._memory, self._columns, self._classes, self._counts, units or {})

    def state(self) -> State:
        return super().state() | {"network": self._network.state(), "envelopes": self._envelopes.state()}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._network.restore(state["network"], len(self._classes))
        self._envelopes.restore(state["envelopes"], len(self._columns), len(self._classes))
        require(self.rule_count or not self._classes)


def _no_prediction(explain: bool) -> Prediction:
    prediction = Prediction(label=None, confidence=0.0, probabilities={}, novel=False, rule=None, rare=None)
    if explain:
        prediction["explanation"] = wording.nothing_learned()
    return prediction
