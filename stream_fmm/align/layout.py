"""What follows from a set-up alone. Streams with the same one share a `Layout`."""

from functools import lru_cache

import numpy as np

from stream_fmm.align.grid import FOREVER, Grid, to_ticks
from stream_fmm.sensors import Sensor, Setup

HOLD_PERIODS = 3
STANDING_HOPS = 10_000
"""Where all sensors are held, windows go on for so many hops after the last sample."""

_STUCK_PERIODS = 20
_STUCK_WINDOWS = 2
_NO_LIMIT = FOREVER // 2
_SPEC = np.dtype(
    [
        ("period", np.float64),  # seconds; the rest are ticks
        ("hold", np.int64),  # how long the last value stands in for a sample
        ("reach", np.int64),  # a longer step in time is a jump, which other samples must confirm
        ("far", np.int64),  # a longer jump is presumed wrong until they do
        ("stuck", np.int64),  # a value that stays for so long is stuck
        ("held", np.int64),  # 1 if the sensor reports only on change
    ]
)


class Layout:
    """The sensors in order, their tolerances, and the grid of windows."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.feature_names = setup, setup.features
        self.window = window = setup.window or 1.0
        self.hop = hop = setup.hop or window
        self.sensors = tuple(setup.sensors)
        self.index = {name: index for index, name in enumerate(self.sensors)}
        self.specs = np.array([self._spec(sensor) for sensor in setup.sensors.values()], _SPEC)
        self.held: list[int] = np.flatnonzero(self.specs["held"]).tolist()
        paced = self.specs["far"][self.specs["held"] == 0]
        standing = 0 if len(paced) else min(to_ticks(STANDING_HOPS * hop), _NO_LIMIT // 4)
        self.far = int(paced.max(initial=max(standing, to_ticks(10 * (window + hop)))))
        self.grid, self.sampled_grid = Grid(window, hop, standing), Grid(window, hop, 0)

    def _spec(self, sensor: Sensor) -> tuple[float, ...]:
        if sensor.held or not sensor.period:
            return sensor.period or 0.0, _NO_LIMIT, _NO_LIMIT, _NO_LIMIT, _NO_LIMIT, 1
        period, span = sensor.period, self.window + self.hop
        limits = HOLD_PERIODS * period, max(10 * period, span), max(1000 * period, 10 * span)
        stuck = to_ticks(max(_STUCK_PERIODS * period, _STUCK_WINDOWS * self.window))
        return period, *map(to_ticks, limits), _NO_LIMIT if sensor.kind == "counter" else stuck, 0


make_layout = lru_cache(maxsize=256)(Layout)
