"""Turn a share of false alarms into a limit, from the scores of healthy windows that the fit had not seen."""

import math
from typing import Self

import numpy as np

from stream_fmm.archive import expect
from stream_fmm.arrays import Floats

FALSE_ALARMS = 0.03

_FEWEST_ABOVE = 3
"""A quantile needs so many scores above it. Rarer ones come from an exponential tail."""
_TAIL = 0.1


class HeldOut:
    """Scores on a log scale, of which the higher are the less healthy."""

    def __init__(self, scores: Floats) -> None:
        self.scores = np.sort(scores)

    def limit(self, share: float) -> float:
        """The score that this share of healthy windows is expected to pass. With no scores it is 0."""
        scores, count = self.scores, len(self.scores)
        if not count:
            return 0.0
        measured = min(max(share, _FEWEST_ABOVE / count), 0.5)
        tail = scores[-max(int(count * _TAIL), min(count, 2 * _FEWEST_ABOVE)) :]
        return float(np.quantile(scores, 1 - measured) + (tail.mean() - tail[0]) * math.log(measured / share))

    def share_above(self, limit: float) -> float:
        return float(np.count_nonzero(self.scores > limit) / max(len(self.scores), 1))

    @classmethod
    def from_state(cls, scores: Floats) -> Self:
        return cls(expect(scores, np.float64, -1))
