"""A model's sensors, window and hop, and the features that follow from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from stream_fmm.archive import State
from stream_fmm.errors import InputError, LimitError
from stream_fmm.features import Feature
from stream_fmm.features.bands import MAX_BANDS, MAX_ENVELOPE_BANDS, bands_for
from stream_fmm.features.statistics import BY_KIND, statistics_for
from stream_fmm.inputs import MAX_FEATURES
from stream_fmm.sensors.sensor import Sensor, check_seconds, state_code

MAX_SENSORS = 512
MAX_SPECTRA = 32
"""So many sensors get spectral features: the first that are fast enough."""
MAX_WINDOW_FEATURES = MAX_FEATURES + MAX_SPECTRA * (MAX_BANDS + MAX_ENVELOPE_BANDS)
"""Spectral features do not count towards `MAX_FEATURES`."""
MAX_HOPS_PER_WINDOW = 1_000_000

WINDOW_WITHOUT_PERIODS = 60.0


@dataclass(frozen=True, init=False)
class Setup:
    """`window` defaults to the slowest period and `hop` to `window`. A number stands for `Sensor(number)`.

    With `auto`, sensors are added as their samples arrive. Until there is one, window and hop may be None.
    """

    sensors: Mapping[str, Sensor]
    window: float | None
    hop: float | None
    auto: bool

    def __init__(
        self,
        sensors: Mapping[str, Sensor | float] | None = None,
        window: float | None = None,
        hop: float | None = None,
        auto: bool = False,
    ) -> None:
        checked = _checked({} if sensors is None else sensors)
        hop = None if hop is None else check_seconds("hop", hop)
        if window is not None:
            window = check_seconds("window", window)
        elif checked:
            window = (
                max(_default_window(checked, auto), hop or 0.0) if auto else _default_window(checked, auto)
            )
        if checked and hop is None:
            hop = window
        if window and hop and window > hop * MAX_HOPS_PER_WINDOW:
            raise InputError(f"a window may span at most {MAX_HOPS_PER_WINDOW:,} hops: use a longer hop")
        vars(self).update(sensors=checked, window=window, hop=hop, auto=bool(auto))
        if (count := sum(not feature.spectral for feature in self.features)) > MAX_FEATURES:
            raise LimitError(
                f"sensors: they make {count} features, past the limit of {MAX_FEATURES}; use several models"
            )

    def __hash__(self) -> int:
        return hash((tuple(self.sensors), self.window, self.hop))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """Each sensor's features in turn."""
        features: list[Feature] = []
        spectra = 0
        for name, sensor in self.sensors.items():
            if sensor.kind == "level":
                assert self.window and sensor.period
                own, context = statistics_for(self.window / sensor.period)
                features += [Feature.of(name, statistic) for statistic in own + context]
                if spectra < MAX_SPECTRA and (bands := bands_for(self.window, sensor.period)):
                    features += [Feature(name, kind, "magnitude", band=band) for kind, band in bands.named]
                    spectra += 1
            else:
                features += [Feature.of(name, statistic) for statistic in BY_KIND[sensor.kind]]
                features += [Feature(name, "share", state=state) for state in sensor.states]
        return tuple(features)

    @cached_property
    def units(self) -> dict[str, str | None]:
        """Each sensor's unit. `Feature.unit` turns it into that of a feature."""
        return {name: sensor.unit for name, sensor in self.sensors.items()}

    @cached_property
    def shortest_period(self) -> float:
        """Of the sensors that are not held. Infinite if there is none."""
        paced = (sensor.period for sensor in self.sensors.values() if sensor.period and not sensor.held)
        return min(paced, default=math.inf)

    @cached_property
    def plain(self) -> dict[str, float | None]:
        """The periods of the sensors that take any number as it is, which states do not."""
        return {name: sensor.period for name, sensor in self.sensors.items() if sensor.kind != "state"}

    @cached_property
    def codes(self) -> dict[str, frozenset[float]]:
        """The values that stand for each sensor's states."""
        return {name: frozenset(map(state_code, sensor.states)) for name, sensor in self.sensors.items()}

    def with_sensors(self, sensors: Mapping[str, Sensor | float]) -> Self:
        """The same, with these sensors added or replaced."""
        return type(self)({**self.sensors, **sensors}, self.window, self.hop, self.auto)

    def state(self) -> State:
        sensors = [[name, own.period, own.unit, own.kind, own.states] for name, own in self.sensors.items()]
        return {"sensors": sensors, "window": self.window, "hop": self.hop, "auto": self.auto}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """It also reads a model's state of format 1, whose sensors have only a period and a unit."""
        sensors = {name: Sensor(*fields) for name, *fields in state["sensors"]}
        return cls(sensors, state["window"], state["hop"], state.get("auto", False))


def _checked(sensors: Mapping[str, Sensor | float]) -> dict[str, Sensor]:
    if not isinstance(sensors, Mapping) or not all(isinstance(name, str) for name in sensors):
        raise InputError('sensors must map each name to a Sensor or a period, such as {"flow": 0.1}')
    if len(sensors) > MAX_SENSORS:
        raise LimitError(f"sensors: {len(sensors)} is past the limit of {MAX_SENSORS}; use several models")
    return {
        name: sensor
        if isinstance(sensor, Sensor)
        else Sensor(check_seconds(f"the period of {name!r}", sensor))
        for name, sensor in sensors.items()
    }


def _default_window(sensors: dict[str, Sensor], auto: bool) -> float:
    """With `auto` it is also long enough for ten samples of the fastest sensor, within a second to a minute."""
    periods = [sensor.period for sensor in sensors.values() if sensor.period and not sensor.held]
    periods = periods or [sensor.period for sensor in sensors.values() if sensor.period]
    if not periods:
        return WINDOW_WITHOUT_PERIODS
    return max(*periods, min(max(10 * min(periods), 1.0), 60.0) if auto else 0.0)
