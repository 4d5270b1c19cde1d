"""One stream's samples in a single array, which is cheap to send to an owner and to write in a journal."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from stream_fmm.arrays import Floats

Column = Sequence[float | None] | Floats


class Samples(NamedTuple):
    """`sensors` has each name, `t0` and count. `numbers` has its times, if no `t0`, then its values."""

    sensors: Sequence[tuple[str, float | None, int]]
    numbers: Floats

    @classmethod
    def pack(cls, series: Mapping[str, tuple[Column | float, Column]]) -> Self:
        """Take each sensor's times, or its first time alone, and values. None becomes NaN."""
        sensors: list[tuple[str, float | None, int]] = []
        columns = []
        for name, (times, values) in series.items():
            if isinstance(times, float):
                sensors.append((name, times, len(values)))
            else:
                sensors.append((name, None, len(values)))
                columns.append(_to_bytes(times))
            columns.append(_to_bytes(values))
        return cls(sensors, np.frombuffer(bytearray().join(columns)))

    @property
    def total(self) -> int:
        return sum(count for _, _, count in self.sensors)

    def unpack(self) -> dict[str, tuple[Floats | float, Floats]]:
        series: dict[str, tuple[Floats | float, Floats]] = {}
        numbers, offset = self.numbers, 0
        for name, first_time, count in self.sensors:
            middle = offset if first_time is not None else offset + count
            times = first_time if first_time is not None else numbers[offset:middle]
            offset = middle + count
            series[name] = (times, numbers[middle:offset])
        return series


def _to_bytes(column: Column) -> bytes:
    if isinstance(column, list):
        try:
            # Three times as fast as numpy on a list, but it does not take None.
            return struct.Struct(f"{len(column)}d").pack(*column)
        except struct.error:
            pass
    return np.asarray(column, np.float64).tobytes()
