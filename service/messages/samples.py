"""One stream's samples in two arrays, which are cheap to send to an owner and to store."""

import math
import struct
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Floats

type Column = Sequence[float | str | None] | NDArray[Any]


class Samples(NamedTuple):
    """`sensors` has each one's name, `t0` and count. One that has a `t0` has no part in `times`.

    The values of a sensor in `texts` are positions in its list there.
    """

    sensors: Sequence[tuple[str, float | None, int]]
    times: Floats
    values: Floats
    texts: dict[str, list[Any]]

    @classmethod
    def pack(cls, series: Mapping[str, tuple[Column | float, Column]]) -> Self:
        """Take each sensor's times, or its first time alone, and values. None becomes NaN."""
        sensors: list[tuple[str, float | None, int]] = []
        all_times, all_values, texts = [], [], {}
        for name, (times, values) in series.items():
            if isinstance(times, float):
                sensors.append((name, times, len(values)))
            else:
                sensors.append((name, None, len(values)))
                all_times.append(_numbers(times))
            try:
                all_values.append(_numbers(values))
            except TypeError:
                codes: dict[Any, int] = {}
                all_values.append(_numbers([codes.setdefault(item, len(codes)) for item in values]))
                texts[name] = list(codes)
        times, values = (np.frombuffer(bytearray().join(parts)) for parts in (all_times, all_values))
        return cls(sensors, times, values, texts)

    def renamed(self, names: Mapping[str, str]) -> Self:
        sensors = [(names[name], first_time, count) for name, first_time, count in self.sensors]
        return self._replace(sensors=sensors, texts={names[name]: own for name, own in self.texts.items()})

    @property
    def total(self) -> int:
        return len(self.values)

    def unpack(self) -> dict[str, tuple[Floats | float, NDArray[Any]]]:
        """Values with text among them come as an array of objects."""
        series: dict[str, tuple[Floats | float, NDArray[Any]]] = {}
        next_time = next_value = 0
        for name, first_time, count in self.sensors:
            values: NDArray[Any] = self.values[next_value : (next_value := next_value + count)]
            if name in self.texts:
                values = np.array(self.texts[name], object)[values.astype(np.intp)]
            if first_time is None:
                series[name] = (self.times[next_time : (next_time := next_time + count)], values)
            else:
                series[name] = (first_time, values)
        return series


def _numbers(column: Column) -> Any:
    """A buffer of doubles. Raises TypeError if the column has text."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return np.ascontiguousarray(column, np.float64)
    try:
        return struct.Struct(f"{len(column)}d").pack(*column)  # Three times as fast as numpy on a list.
    except struct.error:
        items: Any = column
        return array("d", (math.nan if item is None else item for item in items))
