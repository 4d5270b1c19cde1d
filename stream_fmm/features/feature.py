"""A feature's name together with what it measures."""

from collections.abc import Hashable
from typing import Any, Literal, Self

from stream_fmm.features.statistics import CONTEXT, MAGNITUDES, STATISTICS

type Scale = Literal["level", "magnitude"]
"""A magnitude is never negative, and is compared by ratios."""


class Feature(str):
    """Equal to its name, such as "flow mean", so it can be looked up by that. Plain text is never parsed.

    `context` marks one that also looks at earlier windows.
    """

    sensor: str
    statistic: str
    scale: Scale
    context: bool

    def __new__(cls, sensor: str, statistic: str, scale: Scale = "level", context: bool = False) -> Self:
        feature = super().__new__(cls, f"{sensor} {statistic}")
        feature.sensor, feature.statistic, feature.scale, feature.context = sensor, statistic, scale, context
        return feature

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.sensor, self.statistic, self.scale, self.context

    @classmethod
    def of(cls, sensor: str, statistic: str) -> Self:
        """One of the standard statistics."""
        return cls(
            sensor, statistic, "magnitude" if statistic in MAGNITUDES else "level", statistic in CONTEXT
        )


def name_state(name: Hashable) -> Any:
    """A feature's name in its stored form, with its fields if it has any."""
    return {"feature": list(name.__getnewargs__())} if isinstance(name, Feature) else name


def name_from_state(state: Any) -> Any:
    return Feature(*state["feature"]) if isinstance(state, dict) else state


def name_from_format_1(name: Any) -> Any:
    """Format 1 kept only the spelling."""
    sensor, _, statistic = str(name).rpartition(" ")
    return Feature.of(sensor, statistic) if sensor and statistic in STATISTICS else name
