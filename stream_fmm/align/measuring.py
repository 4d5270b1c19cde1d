"""Having closed windows measured: each sensor's samples go to the kernel of `features` for its kind."""

import math
from collections import defaultdict
from functools import lru_cache
from itertools import groupby

import numpy as np

from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND, Found, locate
from stream_fmm.align.layout import Layout
from stream_fmm.align.windows import Table
from stream_fmm.archive import State
from stream_fmm.arrays import Records
from stream_fmm.features import kinds, levels
from stream_fmm.features.bands import Bands, bands_for
from stream_fmm.features.spectra import measure_spectra
from stream_fmm.sensors.sensor import state_code

_SPEC = np.dtype([("sensor", np.int64), ("column", np.int64), ("width", np.int64), ("scale", np.float64)])


class _Plan:
    """The sensors that each kernel measures, by kind, and where their features go."""

    def __init__(self, layout: Layout) -> None:
        groups: defaultdict[str | Bands | None, list[tuple[int, int, int, float]]] = defaultdict(list)
        column = 0
        for name, group in groupby(layout.feature_names, lambda feature: feature.sensor):
            sensor, features = layout.setup.sensors[name], list(group)
            width = sum(not (feature.context or feature.spectral) for feature in features)
            scale = math.tau / sensor.full_turn if sensor.kind == "angle" else TICKS_PER_SECOND
            groups[sensor.kind].append(spec := (layout.index[name], column, width, scale))
            if features[-1].context:
                groups["context"].append(spec)
            if features[-1].spectral:
                groups[bands_for(layout.window, sensor.period)].append((spec[0], column + width, 0, 0.0))
            column += len(features)
        specs = {key: np.array(group, _SPEC) for key, group in groups.items()}
        self.specs: dict[str, Records] = {key: own for key, own in specs.items() if isinstance(key, str)}
        self.spectra = [(own, key) for key, own in specs.items() if isinstance(key, Bands)]
        self.codes = np.array([state_code(feature.state or "") for feature in layout.feature_names])
        self.sliding = layout.window >= 2 * layout.hop
        self.stride = max(round(layout.window / layout.hop), 1)


_plan = lru_cache(maxsize=256)(_Plan)


class Measurer:
    """It remembers one stream's latest windows, for the features that look back."""

    __slots__ = ("_layout", "_numbers", "_plan", "_readings")

    def __init__(self, layout: Layout, state: State | None = None) -> None:
        self._layout, self._plan = layout, _plan(layout)
        self._numbers = np.full(1 + levels.EARLIER_WINDOWS, NEVER)
        self._readings = np.full((len(self._plan.specs.get("context", ())), 2, len(self._numbers)), np.nan)
        if state:
            self._numbers[1:] = state["numbers"]
            self._readings[: len(state["readings"]), :, 1:] = state["readings"]

    def state(self) -> State:
        return {"numbers": self._numbers[1:].copy(), "readings": self._readings[:, :, 1:].copy()}

    def measure(self, buffer: SampleBuffer, found: Found) -> Table:
        layout, plan, (count, edges, seconds) = self._layout, self._plan, found
        specs, ticks, values, sensors = plan.specs, buffer.ticks, buffer.values, len(layout.sensors)
        places, extremes = np.empty((sensors, count, 3), np.int64), np.empty((2, count, sensors))
        features = np.empty((count, len(layout.feature_names)))
        features.fill(np.nan)
        most = locate(layout.specs, buffer.tracks, ticks, edges, places)
        levels.measure_extremes(places, values, extremes)
        if "level" in specs:
            levels.measure_levels(specs["level"], places, values, extremes, features)
            levels.measure_roughness(
                specs["level"], places, values, plan.sliding, np.empty(2 * most), features
            )
        if "context" in specs:
            earlier = self._numbers, self._readings
            levels.measure_context(specs["context"], edges[2], plan.stride, *earlier, features)
        if "held" in specs:
            kinds.measure_held(specs["held"], places, ticks, values, edges, extremes, features)
        if "state" in specs:
            kinds.measure_states(specs["state"], places, ticks, values, edges, plan.codes, features)
        if "angle" in specs:
            kinds.measure_angles(specs["angle"], places, values, features)
        if "counter" in specs:
            kinds.measure_counters(specs["counter"], places, ticks, values, features)
        for own, bands in plan.spectra:
            measure_spectra(own, bands, places, values, extremes, features)
        return Table(layout, seconds[0, :count], seconds[1, :count], extremes[0], extremes[1], features)
