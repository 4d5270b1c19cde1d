"""A fuzzy min-max network that learns rows and scores classes."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from stream_fmm.archive import State, require
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.fmm.input_axes import InputAxes
from stream_fmm.fmm.learned_axes import LearnedAxes
from stream_fmm.fmm.network import Network, Settings
from stream_fmm.fmm.pruning import YOUNG
from stream_fmm.learning.learner import Learner
from stream_fmm.learning.memory import UNLABELLED, Memory

MAX_BOXES = 100_000
_LEAST_PRIOR = 0.4


class BoxScorer(Learner):
    """`FPRFMMClassifier`, which describes the settings, without its novelty and its rules."""

    def __init__(
        self,
        theta: float = 1.0,
        theta_floor: float | None = None,
        decay: float = 0.99,
        gamma: float | Mapping[Any, float] = 1.0,
        max_boxes: int = 512,
        prune_below: float | None = None,
        contraction: bool = False,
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
        settings = Settings(max_boxes, gamma, prune_below, contraction, bounds or {})
        self._network: Network = (LearnedAxes if axes == "learned" else InputAxes)(self._columns, settings)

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
            (0 <= (self.prune_below or 0) < 1, "prune_below must be at least 0 and below 1"),
            (self.axes in ("learned", "input"), 'axes must be "learned" or "input"'),
            (not ranges or self.axes == "input", "learned axes need no bounds: drop them, or use paper(...)"),
            (all(low < high for low, high in ranges), "each of the bounds must run from low to high"),
        ):
            if not holds:
                raise InputError(demand)

    @classmethod
    def paper(cls, theta: float = 0.3, **settings: Any) -> Self:
        """The network as published, for inputs from 0 to 1 or with declared `bounds`."""
        published: dict[str, Any] = {
            "decay": 0.999,
            "max_boxes": 1024,
            "prune_below": 0.1,
            "contraction": True,
            "axes": "input",
        }
        return cls(theta, **published | settings)

    @property
    def current_theta(self) -> float:
        """Θ as it has decayed so far. On learned axes each class has its own, and this is the commonest class's."""
        return self._theta_after(max(self._counts, default=0))

    def _theta_after(self, class_rows: int) -> float:
        rows = class_rows if self.axes == "learned" else self._time
        return self._floor + (self.theta - self._floor) * self.decay**rows

    def _absorb(self, table: Floats, label: int) -> int:
        theta = self._theta_after(0 if label == UNLABELLED else self._counts[label])
        run_start = self._run_start if self._fitted_at <= self._run_start else -1
        return self._network.absorb(table, label, self._time, theta, run_start)

    def _refit(self, forgetting: bool) -> None:
        thetas = np.array([self._theta_after(count) for count in (*self._counts, 0)])
        self._network.refit(self._memory, self._priors(), thetas, forgetting)
        if self._time > YOUNG:
            self._prune(born_before=self._time - YOUNG)

    def prune(self) -> None:
        """The paper's last step, once training is over: young boxes are not spared, as they are at a refit."""
        self._prune(born_before=self._time)

    def _prune(self, born_before: int) -> None:
        if self.prune_below is not None and self._classes:
            self._network.prune(self._memory, self.prune_below, born_before)

    def _priors(self) -> Floats:
        """A class's share counts only as far as labels look like independent draws, and never for much.

        Labels that come in long runs tell how much someone labelled, not how likely a state is.
        """
        shares = np.array(self._counts, np.float64) / max(self.learned, 1)
        changes_by_chance = self._time * (1 - shares @ shares)
        independence = min(self._changes / (changes_by_chance + 1), 1.0)
        priors: Floats = np.maximum(shares / shares.max(initial=1e-9), _LEAST_PRIOR) ** independence
        return priors

    def _scores(self, table: Floats) -> Floats:
        return self._network.scores(table)

    @property
    def sharpness(self) -> float:
        """It follows the hit rate of rows learned one by one."""
        return self._network.sharpness

    @property
    def box_count(self) -> int:
        return self._network.boxes.size()

    def state(self) -> State:
        return super().state() | {"network": self._network.state()}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._network.restore(state["network"], len(self._classes))
        require(self.box_count or not self._classes)
