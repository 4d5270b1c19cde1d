"""What follows from periods, window and hop alone. Streams with the same settings share one `Layout`."""

from functools import lru_cache

import numpy as np

from stream_fmm.align.grid import make_grid, to_ticks
from stream_fmm.features.bands import bands_for
from stream_fmm.features.statistics import statistics_for
from stream_fmm.sensors import Setup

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

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.window = window = setup.window or 1.0
        self.hop = hop = setup.hop or window
        self.periods = {name: sensor.period or window for name, sensor in setup.sensors.items()}
        self.sensors = tuple(self.periods)
        self.index = {name: index for index, name in enumerate(self.sensors)}
        self.grid = make_grid(window, hop)
        self.specs = np.empty(len(self.sensors), _SPEC)
        self.feature_names = setup.features
        columns = {feature.sensor: column for column, feature in reversed(list(enumerate(setup.features)))}
        spectral = {
            feature.sensor: column
            for column, feature in reversed(list(enumerate(setup.features)))
            if feature.band
        }
        self.spectra = [
            (self.index[name], bands_for(window, self.periods[name]), column)
            for name, column in spectral.items()
        ]
        slow = []
        for index, (sensor, period) in enumerate(self.periods.items()):
            own, context = (
                statistics_for(window / period) if setup.sensors[sensor].kind == "level" else (("mean",), ())
            )
            reach, far = max(10 * period, window + hop), max(1000 * period, 10 * (window + hop))
            tolerances = map(to_ticks, (HOLD_PERIODS * period, reach, far))
            self.specs[index] = (period, *tolerances, columns[sensor], len(own))
            slow.append(bool(context))
        self.slow_specs = self.specs[np.array(slow, bool)]
        self.sensor_reach: list[int] = self.specs["reach"].tolist()
        self.far = int(self.specs["far"].max(initial=0))
        self.stride = max(round(window / hop), 1)
        """Windows this many hops apart do not overlap, or hardly."""


make_layout = lru_cache(maxsize=256)(Layout)
