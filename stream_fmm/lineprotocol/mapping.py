"""From measurements, tags and fields to the names of streams and sensors."""

import re
from collections import Counter
from collections.abc import Collection, Container
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_fmm.arrays import Ints
from stream_fmm.errors import InputError
from stream_fmm.lineprotocol.scanner import Scan, Series, check_series_count

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

type Aliases = dict[str, tuple[str, ...]]
"""For a sensor's name, the others that a model may know it by, best first."""


@dataclass(frozen=True)
class Mapping:
    """How a point names its stream and its sensors.

    The tag `stream_tag` names the stream. Without it, the other tags' values do, joined by commas in the
    order of their keys; with no tags the stream is `default`.

    A sensor is `measurement.field`, or the measurement alone if the field is `value`. Or else `sensor` is a
    template in which `{field}`, `{measurement}` and `{any tag's key}` are filled in. A tag that names
    sensors does not name the stream.
    """

    stream_tag: str = "stream"
    sensor: str | None = None

    def __post_init__(self) -> None:
        if self.sensor is not None and not self._placeholders:
            raise InputError(
                f"the sensor mapping {self.sensor!r} would give every sensor one name: "
                "use {field}, {measurement} or a tag's key in braces"
            )

    @cached_property
    def _placeholders(self) -> frozenset[str]:
        return frozenset(_PLACEHOLDER.findall(self.sensor or ""))

    def stream_name(self, series: Series) -> str:
        tags = dict(series.tags)
        if self.stream_tag in tags:
            return tags[self.stream_tag]
        return ",".join(value for key, value in series.tags if key not in self._placeholders) or "default"

    def sensor_names(self, series: Series, field: str) -> tuple[str, ...]:
        """The name and its aliases. Raises KeyError with a tag that the template needs and the series lacks."""
        if self.sensor is None:
            names = f"{series.measurement}.{field}", field
            return (series.measurement, *names) if field == "value" else names
        values = dict(series.tags, measurement=series.measurement, field=field)
        return (_PLACEHOLDER.sub(lambda match: values[match[1]], self.sensor),)


def name_channels(
    found: Scan, mapping: Mapping, max_series: int, aliases: Aliases | None = None
) -> tuple[list[tuple[str, str]], Ints]:
    """The distinct (stream, sensor) names, and each row's index among them, or -1. It fills in `aliases`."""
    width = len(found.fields)
    codes = found.series_numbers * width + found.field_numbers
    pairs = np.unique(codes)
    pair_numbers = pairs.searchsorted(codes)
    check_series_count(len(pairs), max_series)
    streams = [mapping.stream_name(series) if series else "" for series in found.series]
    names: dict[tuple[str, str], int] = {}
    channels = []
    for pair, count in zip(pairs.tolist(), np.bincount(pair_numbers).tolist(), strict=True):
        series, field = found.series[pair // width], found.fields[pair % width]
        assert series is not None and field is not None
        try:
            sensor, *others = mapping.sensor_names(series, field)
        except KeyError as tag:
            message = f"measurement {series.measurement[:80]!r} lacks the tag {tag}, which names its sensors"
            found.problems.add("missing_tag", count, message)
            channels.append(-1)
        else:
            channels.append(names.setdefault((streams[pair // width], sensor), len(names)))
            if aliases is not None:
                aliases[sensor] = tuple(others)
    return list(names), np.array(channels, np.int64)[pair_numbers]


def resolve(sensors: Collection[str], aliases: Aliases, declared: Container[str]) -> dict[str, str]:
    """What a model calls each of one stream's sensors. An alias that two of them would share goes to neither.

    >>> aliases = {"pump.flow": ("flow",), "in.heat": ("heat",), "out.heat": ("heat",)}
    >>> resolve(aliases, aliases, declared={"flow", "heat"})
    {'pump.flow': 'flow', 'in.heat': 'in.heat', 'out.heat': 'out.heat'}
    """
    chosen = {
        sensor: next((name for name in (sensor, *aliases.get(sensor, ())) if name in declared), sensor)
        for sensor in sensors
    }
    uses = Counter(chosen.values())
    return {sensor: name if uses[name] == 1 else sensor for sensor, name in chosen.items()}
