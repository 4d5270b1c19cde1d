"""From the departures of features to those of sensors."""

from collections.abc import Hashable
from functools import lru_cache
from typing import cast

import numpy as np

from stream_fmm.arrays import Floats, Singles
from stream_fmm.features import Feature

_MOST_NAMED = 3
_LEAST_SHARE = 0.4
"""A sensor is named beside the first if it departs at least this much as far."""


@lru_cache(64)
def _layout(features: tuple[Hashable, ...]) -> tuple[list[str], Singles]:
    """The sensors' names, and a matrix with a 1 where a feature is a sensor's."""
    numbers: dict[str, int] = {}
    owners = [numbers.setdefault(cast(Feature, feature).sensor, len(numbers)) for feature in features]
    return list(numbers), np.eye(len(numbers), dtype=np.float32)[owners]


def by_sensor(features: tuple[Hashable, ...], departures: Floats | Singles) -> Floats:
    """How far each sensor's features depart beyond what chance gives. A departure of 0 was not measured."""
    owners, squares = _layout(features)[1], np.square(departures, dtype=np.float32)
    counts = np.maximum(np.sign(squares) @ owners, 1)
    sizes: Floats = np.sqrt(np.maximum(squares @ owners - counts, 0) / np.sqrt(counts))
    return sizes


def sensors_behind(features: tuple[Hashable, ...], departures: Floats | Singles) -> list[list[str]]:
    """For each window, those that depart most, the farthest first."""
    names, owners = _layout(features)
    sizes = np.sqrt(np.square(departures) @ owners)
    order = np.argsort(-sizes, axis=1, kind="stable")[:, :_MOST_NAMED]
    return [
        [names[sensor] for sensor in first if own[sensor] > _LEAST_SHARE * own[first[0]]]
        for own, first in zip(sizes.tolist(), order.tolist(), strict=True)
    ]
