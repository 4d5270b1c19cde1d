"""Which of the labelled windows a model is fitted on. The choice depends on nothing but their counts."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from stream_fmm.arrays import Ints
from stream_fmm.teaching.classes import Key

MOST_ROWS = 2048
"""Of one episode."""
FIRST_ROWS = 32
"""So many of an episode's first windows are kept if there is room, as an open label is checked against them."""
_FEWEST_ROWS = 4
_VALUES = 2**21
"""About how many the healthy classes keep together, and the other classes again."""
_HEALTHY_ROWS, _OTHER_ROWS = (4096, 32768), (256, 2048)
_GROWTH = 1.5
_GOLDEN_RATIO = 0.6180339887498949


def checkpoint(count: int) -> int:
    """How many windows of an episode that still grows are used, so that it needs ever rarer refits."""
    return count if count <= 8 else int(8 * _GROWTH ** int(math.log(count / 8, _GROWTH) + 1e-9))


def evenly(ranks: Ints, quota: int) -> Ints:
    """The places of at most `quota` rows, spread over an episode. A smaller quota takes some of the same."""
    if len(ranks) <= quota:
        return np.arange(len(ranks))
    order = np.where(ranks < min(FIRST_ROWS, quota // 8), -1.0, ranks * _GOLDEN_RATIO % 1)
    return np.sort(np.argpartition(order, quota)[:quota])


def quotas(sizes: Sequence[tuple[Key, int]], healthy: Collection[Key], features: int) -> dict[Key, int]:
    """For each class, the rows that each of its episodes may keep, given every episode's class and size.

    All episodes of a class get the same, so a long one never pushes out a short one, nor one class another.
    """
    by_class = defaultdict(list)
    for key, size in sizes:
        by_class[key].append(size)
    chosen = {}
    for key, own in by_class.items():
        peers = sum((other in healthy) == (key in healthy) for other in by_class)
        fewest, most = _HEALTHY_ROWS if key in healthy else _OTHER_ROWS
        budget, quota = min(max(_VALUES // (max(features, 1) * peers), fewest), most), MOST_ROWS
        while quota > _FEWEST_ROWS and np.minimum(own, quota).sum() > budget:
            quota //= 2
        chosen[key] = quota
    return chosen
