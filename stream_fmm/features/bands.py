"""Which bands of frequency a fast sensor's spectrum is cut into."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

MIN_SAMPLES = 32
MIN_ENVELOPE_SAMPLES = 512
MAX_BANDS = 32
MAX_ENVELOPE_BANDS = 16
MAX_SEGMENT = 2**16

_SAMPLES_A_BAND = 16
_MIN_BANDS = 4
ENVELOPE_RUN = 8
"""The envelope has one value for so many samples."""


class Bands(NamedTuple):
    """Each band runs from one edge up to the next. An edge is a line of the spectrum of `segment` samples."""

    segment: int
    period: float
    edges: tuple[int, ...]
    envelope_edges: tuple[int, ...]

    @property
    def named(self) -> list[tuple[str, tuple[float, float]]]:
        """Each band's statistic, and its limits in hertz."""
        hertz = 1 / (self.segment * self.period)
        return [
            (statistic, ((low - 0.5) * hertz, min(high - 0.5, self.segment / 2) * hertz))
            for statistic, edges in (("band", self.edges), ("envelope", self.envelope_edges))
            for low, high in pairwise(edges)
        ]


@lru_cache(maxsize=1024)
def bands_for(window: float, period: float) -> Bands | None:
    """None for a sensor with too few samples a window."""
    samples = min(int(window / period * (1 + 1e-9)), MAX_SEGMENT)
    if samples < MIN_SAMPLES:
        return None
    segment = _fast_length(samples)
    count = min(max(segment // _SAMPLES_A_BAND, _MIN_BANDS), MAX_BANDS)
    envelope = (
        _edges(segment // ENVELOPE_RUN // 2, MAX_ENVELOPE_BANDS) if samples >= MIN_ENVELOPE_SAMPLES else ()
    )
    return Bands(segment, period, _edges(segment // 2, count), envelope)


def _edges(lines: int, count: int) -> tuple[int, ...]:
    """Bands widen with frequency, half way between even and logarithmic steps. Line 0 is the mean."""
    steps = np.arange(count + 1)
    return tuple((1 + steps + np.rint((lines - count) * (steps / count) ** 2).astype(int)).tolist())


def _fast_length(samples: int) -> int:
    """The most samples, up to so many, whose count has only the factors 2, 3 and 5."""
    odd: list[int] = [3**threes * 5**fives for threes in range(11) for fives in range(7)]
    return max(factor << ((samples // factor).bit_length() - 1) for factor in odd if factor <= samples)
