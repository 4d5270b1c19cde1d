"""Made-up rows around and between the examples. The model's answers to them show where its classes end."""

import numpy as np

from stream_fmm.arrays import Floats, Ints

_ACROSS = 0.5
"""How often the other examples of a probe are drawn from any class, and not from its own."""


def probes(values: Floats, labels: Ints, count: int, random: np.random.Generator) -> tuple[Floats, Ints]:
    """Each starts at an example, which is returned too. Small classes get more than their share.

    It moves up to half of the way to another example, or as far away from it, and is then shaken by up to the
    difference between two examples of one class. So features keep moving together as they really do.
    """
    order = np.argsort(labels, kind="stable")
    _, firsts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    own, *others = random.choice(len(sizes), (3, count), p=np.sqrt(sizes) / np.sqrt(sizes).sum())
    towards, shaken = np.where(random.random((2, count)) < _ACROSS, others, own)

    def drawn(groups: Ints) -> Ints:
        return order[firsts[groups] + random.integers(sizes[groups])]

    origins = drawn(own)
    rows = values[origins]
    move = (values[drawn(towards)] - rows) * random.uniform(-0.5, 0.5, (count, 1))
    move += (values[drawn(shaken)] - values[drawn(shaken)]) * random.random((count, 1))
    np.add(rows, move, out=rows, where=~np.isnan(move))
    return rows, origins
