"""The shapes in which samples arrive."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from stream_fmm import frames
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError
from stream_fmm.sensors.sensor import FIRST_TEXT_CODE, Sensor, state_code, state_name

type Column = float | str | Sequence[float | str | None] | np.ndarray[Any, Any] | None
type Samples = Mapping[str, tuple[Column, Column]]
"""Sensor names to (times, values). One number in place of the times is that of the first value."""
type Numbers = Mapping[str, tuple[Floats | float, Floats]]
"""The same, with arrays of floats that are of one length."""


def read_column(name: str, column: Any) -> tuple[Floats | float, Floats, list[str]]:
    """One sensor's times, its values as numbers, and the texts among them, each of which has become its code."""
    try:
        times, values = (
            column if isinstance(column, tuple | list) else frames.samples_of({name: column})[name]
        )
        seconds, (numbers, texts) = _seconds(times), _encode(values)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name!r} needs times in seconds, and numbers or text as values: {error}"
        ) from error
    if numbers.ndim != 1 or (seconds.ndim and seconds.shape != numbers.shape):
        raise InputError(
            f"{name!r} needs one time for each value, but times have shape {seconds.shape} "
            f"and values {numbers.shape}"
        )
    return seconds if seconds.ndim else float(seconds), numbers, texts


def every_time(name: str, sensor: Sensor | None, times: Floats | float, count: int) -> Floats:
    """A time for each of `count` values, where `times` may be that of the first alone."""
    if not isinstance(times, float):
        return times
    period = sensor and sensor.period
    if count > 1 and not period:
        raise InputError(f"{name!r} has no known period, so it needs a time for each value")
    return times + np.arange(count) * (period or 0.0)


def _seconds(times: Any) -> Floats:
    return np.asarray(frames.seconds(times), np.float64)


def _encode(values: Any) -> tuple[Floats, list[str]]:
    with suppress(TypeError, ValueError, OverflowError):
        return np.ascontiguousarray(values, np.float64), []
    cells = np.atleast_1d(np.asarray(values, object)).tolist()
    names = {cell: "" if cell is None else state_name(cell) for cell in dict.fromkeys(cells)}
    codes = {cell: state_code(text) for cell, text in names.items()}
    texts = [text for cell, text in names.items() if FIRST_TEXT_CODE <= codes[cell] < np.inf]
    return np.array([codes[cell] for cell in cells]), texts
