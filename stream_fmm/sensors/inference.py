"""Telling a sensor's kind and period from its samples."""

from collections.abc import Mapping

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.sensors.columns import Samples
from stream_fmm.sensors.sensor import Sensor


def infer_sensors(samples: Samples, units: Mapping[str, str | None] | None = None) -> dict[str, Sensor]:
    """The sensors of one stream, from a time for each value. Values may be text."""
    found = {}
    for name, (times, values) in samples.items():
        unit, steps = (units or {}).get(name), np.diff(np.unique(np.asarray(times, np.float64)))
        if any(isinstance(value, str) for value in np.asarray(values, object)[:100]):
            found[name] = Sensor(None, unit, "state")
        elif len(steps) < 2:
            found[name] = Sensor(None, unit, "held")
        else:
            found[name] = Sensor(float(f"{np.nanmedian(steps):.4g}"), unit)
    return found


def shows_its_pace(times: Floats) -> bool:
    return len(np.unique(times)) >= 4
