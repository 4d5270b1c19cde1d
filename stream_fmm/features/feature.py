"""A feature's name together with what it measures."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, Self

import numpy as np

from stream_fmm.features.statistics import CONTEXT, MAGNITUDES, STATISTICS, UNITLESS

type Scale = Literal["level", "magnitude"]
"""A magnitude is never negative, and is compared by ratios."""


class Feature(str):
    """Equal to its name, such as "flow mean", so it can be looked up by that. Plain text is never parsed.

    `context` marks one that also looks at earlier windows. A spectral one, whose statistic is "band" or
    "envelope", has its limits in hertz as `band`. A "share" of the time has the `state` that it is of.
    """

    sensor: str
    statistic: str
    scale: Scale
    context: bool
    band: tuple[float, float] | None
    state: str | None

    def __new__(
        cls,
        sensor: str,
        statistic: str,
        scale: Scale = "level",
        context: bool = False,
        band: Sequence[float] | None = None,
        state: str | None = None,
    ) -> Self:
        name = f"{sensor} {statistic}"
        if band:
            name += f" {_hertz(band[0])}-{_hertz(band[1])} Hz"
        feature = super().__new__(cls, name if state is None else f'{name} of "{state}"')
        feature.sensor, feature.statistic, feature.scale, feature.context = sensor, statistic, scale, context
        feature.band, feature.state = (band[0], band[1]) if band else None, state
        return feature

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.sensor, self.statistic, self.scale, self.context, self.band, self.state

    @property
    def spectral(self) -> bool:
        return self.band is not None

    def unit(self, sensor_unit: str | None) -> str | None:
        """The unit of this feature, given that of its sensor."""
        if self.statistic == "rate":
            return f"{sensor_unit or ''}/s"
        return None if self.statistic in UNITLESS else sensor_unit

    @classmethod
    def of(cls, sensor: str, statistic: str) -> Self:
        """One of the standard statistics."""
        return cls(
            sensor, statistic, "magnitude" if statistic in MAGNITUDES else "level", statistic in CONTEXT
        )


def _hertz(frequency: float) -> str:
    return np.format_float_positional(frequency, precision=3, fractional=False, trim="-")


def name_state(name: Hashable) -> Any:
    """A feature's name in its stored form, with its fields if it has any."""
    return {"feature": list(name.__getnewargs__())} if isinstance(name, Feature) else name


def name_from_state(state: Any) -> Any:
    return Feature(*state["feature"]) if isinstance(state, dict) else state


def name_from_format_1(name: Any) -> Any:
    """Format 1 kept only the spelling."""
    sensor, _, statistic = str(name).rpartition(" ")
    return Feature.of(sensor, statistic) if sensor and statistic in STATISTICS else name
