"""Made-up rows around and between the examples. The model's answers to them show where its classes end."""

import numpy as np

from stream_fmm.arrays import Floats, Ints

ACROSS = 0.25
"""The share of probes that move towards an example of any class, and not of their own."""
OUT, IN = -0.5, 0.5
SHAKE = 0.5


def probes(values: Floats, labels: Ints, count: int, random: np.random.Generator) -> Floats:
    """Each starts at an example. Small classes get more than their share, as their few rows say less."""
    order = np.argsort(labels, kind="stable")
    _, firsts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    shares = np.sqrt(sizes) / np.sqrt(sizes).sum()
    own = random.choice(len(sizes), count, p=shares)
    other = np.where(random.random(count) < ACROSS, random.choice(len(sizes), count, p=shares), own)

    def drawn(groups: Ints) -> Floats:
        return values[order[firsts[groups] + random.integers(sizes[groups])]]

    start = drawn(own)
    move = (drawn(other) - start) * random.uniform(OUT, IN, (count, 1))
    move += (drawn(own) - drawn(own)) * random.uniform(0, SHAKE, (count, 1))
    np.add(start, move, out=start, where=move == move)
    return start
