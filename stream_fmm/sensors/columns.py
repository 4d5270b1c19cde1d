"""The shapes in which samples arrive."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.sensors.sensor import Sensor

type Column = float | str | Sequence[float | str | None] | np.ndarray[Any, Any] | None
type Samples = Mapping[str, tuple[Column, Column]]
"""Sensor names to (times, values). One number in place of the times is that of the first value."""


def read_columns(name: str, times: Column, values: Column) -> tuple[Floats, Floats]:
    """Arrays of one length, but for a first time alone, which has no dimension."""
    try:
        seconds, numbers = np.asarray(times, np.float64), np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name!r} needs times in seconds and values, all numbers: {error}") from error
    if numbers.ndim != 1 or (seconds.ndim and seconds.shape != numbers.shape):
        raise InputError(
            f"{name!r} needs one time for each value, but times have shape {seconds.shape} "
            f"and values {numbers.shape}"
        )
    return seconds, numbers


def every_time(name: str, sensor: Sensor | None, times: Floats, count: int) -> Floats:
    """A time for each of `count` values, where `times` may be that of the first alone."""
    if times.ndim:
        return times
    period = sensor and sensor.period
    if count > 1 and not period:
        raise InputError(f"{name!r} has no known period, so it needs a time for each value")
    return times + np.arange(count) * (period or 0.0)
