"""One look at all of the sorted samples: each sensor's period, and signs that the file was misread."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.files import names
from stream_fmm.files.notes import Notes, listing
from stream_fmm.files.options import FileError

Samples = dict[str, tuple[Floats, Floats]]
"""Each sensor's times, strictly rising, and its values."""

_NINES = [999, 999.9, 999.99, 9999, 9999.9, 99999, 999999]
_SENTINELS = np.array(
    [*_NINES, *np.negative(_NINES), -99, -99.9, -99.99, -200, -999.25, -32767, -32768, 32767, 65535],
    np.float32,
)
_GAPS_MEASURED = 2001
_ROUND_SECONDS = [digit * 10.0**power for power in range(-6, 1) for digit in (1, 2, 5)]
_ROUND_SECONDS += [
    10,
    20,
    30,
    *(60 * m for m in (1, 2, 5, 10, 15, 30)),
    *(3600 * h for h in (1, 2, 6, 12, 24)),
]
_USUAL_SAMPLES, _MOST_SAMPLES, _WINDOWS_AN_EPISODE = 10, 100, 4


@dataclass(slots=True)
class Span:
    """The times of a stream's first and last samples, and how many it has."""

    first: float = math.inf
    last: float = -math.inf
    samples: int = 0


@dataclass(slots=True)
class Survey:
    """Pass it every stream's samples, in any number of pieces."""

    watch_sentinels: bool
    streams: dict[str, Span] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    _gaps: dict[str, list[tuple[float, float, int]]] = field(default_factory=dict)

    def add(self, stream: str, samples: Samples) -> None:
        span = self.streams.setdefault(stream, Span())
        for sensor, (times, values) in samples.items():
            span.first, span.last = min(span.first, float(times[0])), max(span.last, float(times[-1]))
            span.samples += len(times)
            self.counts[sensor] = self.counts.get(sensor, 0) + len(times)
            if len(times) > 1:
                self._gaps.setdefault(sensor, []).append((*_usual_gap(times), len(times) - 1))
            if self.watch_sentinels:
                _refuse_sentinel(sensor, values)

    def periods(self, given: Mapping[str, float], notes: Notes) -> dict[str, float]:
        """Each sensor's median gap, as the roundest number within its jitter."""
        sensors = sorted(self.counts, key=lambda name: (names.fold(name), name))
        periods = {sensor: _round_period(*_weighted_median(gaps)) for sensor, gaps in self._gaps.items()}
        periods |= {names.require(name, sensors, "--period"): period for name, period in given.items()}
        if not periods:
            raise FileError(
                "no sensor has two samples, so no period can be inferred: pass --period SENSOR=SECONDS"
            )
        if lone := [sensor for sensor in sensors if sensor not in periods]:
            notes.say(
                f"no stream has two samples of {listing(lone)}, so the slowest period is assumed (--period)"
            )
        slowest = max(periods.values())
        return {sensor: periods.get(sensor, slowest) for sensor in sensors}


def default_window(periods: Sequence[float], episode_seconds: float | None) -> tuple[float, str]:
    """A window, and the reason for it.

    The slowest period is the model's own default. But where all sensors share a rate it would leave one
    sample in a window, with nothing to measure. Then a round length is chosen that still fits the episodes.
    """
    fastest, slowest = min(periods), max(periods)
    if slowest >= 2 * fastest:
        return slowest, "the slowest period"
    longest = fastest * _USUAL_SAMPLES
    if episode_seconds is not None:
        longest = min(fastest * _MOST_SAMPLES, episode_seconds / _WINDOWS_AN_EPISODE)
    window = max((length for length in _ROUND_SECONDS if length <= longest * 1.05), default=0)
    if window < 2 * slowest:
        return slowest, "the slowest period"
    return round(window, 6), f"about {window / fastest:.0f} samples; the slowest period would hold only one"


def _usual_gap(times: Floats) -> tuple[float, float]:
    """The median gap and its jitter, from evenly spread gaps. Jitter is 0 if a quarter of them are equal."""
    at = np.linspace(0, len(times) - 2, min(len(times) - 1, _GAPS_MEASURED)).astype(np.int64)
    gaps = np.sort(times[at + 1] - times[at])
    gap = float(gaps[(len(gaps) - 1) // 2])
    return gap, float(np.sort(np.abs(gaps - gap))[len(gaps) // 4])


def _weighted_median(gaps: list[tuple[float, float, int]]) -> tuple[float, float]:
    gaps = sorted(gaps)
    weights = np.cumsum([weight for _, _, weight in gaps])
    return gaps[int(np.searchsorted(weights, weights[-1] / 2))][:2]


def _round_period(gap: float, jitter: float) -> float:
    tolerance = max(5e-7, 2e-4 * gap, min(jitter, 0.01 * gap))
    rounded = (float(f"{gap:.{digits}g}") for digits in range(1, 18))
    return max(1e-6, next(period for period in rounded if abs(period - gap) <= tolerance))


def _refuse_sentinel(sensor: str, values: Floats) -> None:
    """Stop at a customary code for `no reading` that lies far outside all of the sensor's other values."""
    for extreme in (values.min(), values.max()):
        if abs(extreme) < 1e7 and np.float32(extreme) in _SENTINELS:
            others = values[values != extreme]
            if len(np.unique(others[:1000])) > 2 and np.abs(others - extreme).min() > np.ptp(others):
                raise FileError(
                    f"{sensor!r} reads exactly {extreme:g} in {len(values) - len(others):,} rows, far from "
                    f"its other values ({others.min():g} to {others.max():g}). If that means `no reading`, "
                    f"pass --missing={extreme:g}; if it is real, pass --missing=none"
                )
