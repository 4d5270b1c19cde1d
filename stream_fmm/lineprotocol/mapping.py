"""From measurements, tags and fields to streams and sensors."""

import re
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_fmm.arrays import Floats, Ints
from stream_fmm.errors import InputError
from stream_fmm.lineprotocol.kernels import NO_TIMESTAMP
from stream_fmm.lineprotocol.scanner import (
    MAX_SERIES,
    TICKS_PER_SECOND,
    Scan,
    Series,
    check_series_count,
    scan,
)

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Mapping:
    """How a point names its stream and its sensors.

    The tag `stream_tag` names the stream. Without it, the other tags' values do, joined by commas in the
    order of their keys; with no tags the stream is `default`. `sensor` is a template in which `{field}`,
    `{measurement}` and `{any tag's key}` are filled in. A tag that names sensors does not name the stream.
    """

    stream_tag: str = "stream"
    sensor: str = "{field}"

    def __post_init__(self) -> None:
        if not self._placeholders:
            raise InputError(
                f"the sensor mapping {self.sensor!r} would give every sensor one name: "
                "use {field}, {measurement} or a tag's key in braces"
            )

    @cached_property
    def _placeholders(self) -> frozenset[str]:
        return frozenset(_PLACEHOLDER.findall(self.sensor))

    def stream_name(self, series: Series) -> str:
        tags = dict(series.tags)
        if self.stream_tag in tags:
            return tags[self.stream_tag]
        return ",".join(value for key, value in series.tags if key not in self._placeholders) or "default"

    def sensor_name(self, series: Series, field: str) -> str:
        """Raises KeyError with the key of a tag that the template needs and the series lacks."""
        if self.sensor == "{field}":
            return field
        values = dict(series.tags, measurement=series.measurement, field=field)
        return _PLACEHOLDER.sub(lambda match: values[match[1]], self.sensor)


@dataclass(frozen=True, slots=True)
class Parsed:
    """Times in seconds and values for each stream and sensor, in the body's order, and what was left out.

    A malformed line counts once among the reasons, and so does each field left out of a sound line.
    """

    streams: dict[str, dict[str, tuple[Floats, Floats]]]
    reasons: dict[str, int]
    messages: list[str]

    @property
    def rejected(self) -> int:
        return sum(self.reasons.values())


def parse(
    body: bytes,
    precision: str = "ns",
    now: float | None = None,
    mapping: Mapping | None = None,
    max_series: int = MAX_SERIES,
) -> Parsed:
    """Read a body of line protocol. Lines without a timestamp get `now`; booleans become 1 and 0.

    A bad line never raises. An unknown precision raises `InputError`, and too many series `LimitError`.
    """
    if precision not in TICKS_PER_SECOND:
        raise InputError(f"precision must be one of {', '.join(TICKS_PER_SECOND)}, not {precision!r}")
    found = scan(body, max_series=max_series)
    names, channels = name_channels(found, mapping or Mapping(), max_series)
    order, bounds = _group(channels, len(names))
    times = _seconds(
        found.timestamps[order], TICKS_PER_SECOND[precision], time.time() if now is None else now
    )
    values = found.values[order]
    streams: dict[str, dict[str, tuple[Floats, Floats]]] = {}
    for (stream, sensor), start, end in zip(names, bounds, bounds[1:], strict=False):
        streams.setdefault(stream, {})[sensor] = times[start:end], values[start:end]
    return Parsed(streams, dict(found.problems.reasons), found.problems.messages)


def name_channels(found: Scan, mapping: Mapping, max_series: int) -> tuple[list[tuple[str, str]], Ints]:
    """The distinct (stream, sensor) names, and each row's index among them, or -1 if it has no name."""
    width = len(found.fields)
    pairs, pair_numbers, counts = np.unique(
        found.series_numbers * width + found.field_numbers, return_inverse=True, return_counts=True
    )
    check_series_count(len(pairs), max_series)
    streams = [mapping.stream_name(series) if series else "" for series in found.series]
    names: dict[tuple[str, str], int] = {}
    channels = []
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        series, field = found.series[pair // width], found.fields[pair % width]
        assert series is not None and field is not None
        try:
            name = streams[pair // width], mapping.sensor_name(series, field)
            channels.append(names.setdefault(name, len(names)))
        except KeyError as tag:
            message = f"measurement {series.measurement[:80]!r} lacks the tag {tag}, which names its sensors"
            found.problems.add("missing_tag", count, message)
            channels.append(-1)
    return list(names), np.array(channels, np.int64)[pair_numbers]


def _group(channels: Ints, count: int) -> tuple[Ints, list[int]]:
    """The order that puts each channel's rows together, and where each channel starts in it."""
    narrow = channels.astype(np.int16) if count < 2**15 else channels  # numpy sorts 16 bits by radix.
    bounds = np.cumsum(np.bincount(channels + 1, minlength=count + 1))
    return np.argsort(narrow, kind="stable"), bounds.tolist()


def _seconds(timestamps: Ints, ticks_per_second: int, now: float) -> Floats:
    # Nanoseconds do not fit a double, so whole seconds are split off before dividing.
    whole, ticks = np.divmod(timestamps, ticks_per_second)
    exact = np.abs(timestamps) < 2**53
    seconds = np.where(exact, timestamps / ticks_per_second, whole + ticks / ticks_per_second)
    seconds[timestamps == NO_TIMESTAMP] = now
    return seconds
