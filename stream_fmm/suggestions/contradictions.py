"""Finding labels whose windows look just like those that other labels give another class."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from stream_fmm.arrays import Floats
from stream_fmm.teaching.classes import Key

_MOST = 1000


class Witness(NamedTuple):
    """Some windows that one label holds, as rows of features."""

    label_id: int
    key: Key
    values: Floats


def contradicted(witnesses: Sequence[Witness]) -> Iterator[tuple[Witness, list[Witness]]]:
    """Each witness that its look-alikes outvote, with those of the class that they vote for.

    Of two that stand alone against each other, the doubt falls on the one whose class looks different
    elsewhere, and failing that on the newer.
    """
    witnesses = sorted((own for own in witnesses if len(own.values) > 2), key=lambda own: own.label_id)[
        -_MOST:
    ]
    totals = Counter(own.key for own in witnesses)
    if len(totals) < 2:
        return
    for own, row in zip(witnesses, _alike(witnesses), strict=True):
        alike = [witnesses[place] for place in np.flatnonzero(row)]
        votes = Counter(other.key for other in alike)
        support = votes.pop(own.key)
        for key, against in votes.most_common(1):
            others = [other for other in alike if other.key == key]
            mine = (against, totals[own.key] > support, own.label_id)
            if mine > (support, totals[key] > against, others[-1].label_id):
                yield own, others


def _alike(witnesses: Sequence[Witness]) -> np.ndarray:
    """Two are alike if no feature's means differ by more than its usual spread, and what chance adds to that."""
    values = [np.ma.masked_invalid(own.values) for own in witnesses]
    means = np.ma.stack([own.mean(axis=0) for own in values])
    spread = np.sqrt(np.ma.stack([own.var(axis=0, ddof=1) for own in values]).mean(axis=0))
    scaled = (means - means.mean(axis=0)) / (spread + 1e-6 * means.std(axis=0))
    noise = 1 / np.array([len(own) for own in values])
    alike: np.ndarray = squareform(pdist(scaled.filled(0), "chebyshev")) < 1 + 3 * np.sqrt(
        noise + noise[:, None]
    )
    return alike
