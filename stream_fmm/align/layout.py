"""What follows from periods, window and hop alone. Streams with the same settings share one `Layout`."""

from collections.abc import Mapping
from functools import lru_cache
from numbers import Real

import numpy as np

from stream_fmm.align.grid import TICKS_PER_SECOND, make_grid, to_ticks
from stream_fmm.errors import InputError
from stream_fmm.features import Feature
from stream_fmm.features.statistics import statistics_for

MIN_SECONDS = 1 / TICKS_PER_SECOND
MAX_LENGTH_SECONDS = 1e9
MAX_HOPS_PER_WINDOW = 1_000_000
HOLD_PERIODS = 3

_SPEC = np.dtype(
    [
        ("period", np.float64),  # seconds
        ("hold", np.int64),  # ticks for which the last value stands in for a sample
        ("reach", np.int64),  # a longer step in time is a jump, which other samples must confirm
        ("far", np.int64),  # a longer jump is presumed wrong until they do
        ("column", np.int64),  # the sensor's first feature
        ("width", np.int64),  # how many it has, not counting those of context
    ]
)


class Layout:
    """The sensors in order, their tolerances in ticks, the grid of windows and the names of the features."""

    def __init__(self, periods: tuple[tuple[str, float], ...], window: float, hop: float) -> None:
        self.periods = dict(periods)
        self.sensors = tuple(self.periods)
        self.index = {name: index for index, name in enumerate(self.sensors)}
        self.window = window
        self.hop = hop
        self.grid = make_grid(window, hop)
        self.specs = np.empty(len(periods), _SPEC)
        names: list[Feature] = []
        slow = []
        for index, (sensor, period) in enumerate(periods):
            own, context = statistics_for(window / period)
            reach, far = max(10 * period, window + hop), max(1000 * period, 10 * (window + hop))
            tolerances = map(to_ticks, (HOLD_PERIODS * period, reach, far))
            self.specs[index] = (period, *tolerances, len(names), len(own))
            names += [Feature.of(sensor, statistic) for statistic in own + context]
            slow.append(bool(context))
        self.feature_names = tuple(names)
        self.slow_specs = self.specs[slow]
        self.sensor_reach: list[int] = self.specs["reach"].tolist()
        self.far = int(self.specs["far"].max())
        self.stride = max(round(window / hop), 1)
        """Windows this many hops apart do not overlap, or hardly."""


_shared_layout = lru_cache(maxsize=256)(Layout)


def make_layout(periods: Mapping[str, float], window: float | None, hop: float | None) -> Layout:
    """Check the settings and fill in their defaults."""
    if not isinstance(periods, Mapping) or not periods or not all(isinstance(name, str) for name in periods):
        raise InputError('periods must map at least one sensor name to seconds, such as {"flow": 0.1}')
    checked = {name: _length(f"the period of {name!r}", period) for name, period in periods.items()}
    window = max(checked.values()) if window is None else _length("window", window)
    hop = window if hop is None else _length("hop", hop)
    if window > hop * MAX_HOPS_PER_WINDOW:
        raise InputError(f"a window may span at most {MAX_HOPS_PER_WINDOW:,} hops: use a longer hop")
    return _shared_layout(tuple(checked.items()), window, hop)


def _length(what: str, seconds: object) -> float:
    if not isinstance(seconds, Real) or not MIN_SECONDS <= float(seconds) <= MAX_LENGTH_SECONDS:
        raise InputError(
            f"{what} must be from {MIN_SECONDS:g} to {MAX_LENGTH_SECONDS:g} seconds, not {seconds!r}"
        )
    return float(seconds)
