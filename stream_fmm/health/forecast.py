"""An open label says what will come, and may be wrong. Only the start of a healthy one is taken on trust."""

import numpy as np

from stream_fmm.arrays import Flags
from stream_fmm.health.baselines import scale_of
from stream_fmm.health.regimes import regimes_of
from stream_fmm.teaching.examples import Examples
from stream_fmm.teaching.sampling import FIRST_ROWS

REACH = 6.0
"""A later window is taught only if no feature lies more spreads than this from the trusted ones."""
_OPENING_ROWS = 8


def trusted(examples: Examples, healthy: Flags) -> Flags:
    """The examples that need no check. `healthy` marks those of healthy classes.

    A healthy forecast's first windows count if its stream has no other windows of that class, or if it follows a
    fault, as after a repair. Even then they count only as far as they stay in the regime in which they began.
    """
    sure = ~(examples.forecast & healthy)
    for episode in np.unique(examples.episodes[~sure]):
        rows = np.flatnonzero(examples.episodes == episode)[:FIRST_ROWS]
        first = rows[0]
        stream = examples.streams == examples.streams[first]
        repaired = first > 0 and stream[first - 1] and not healthy[first - 1]
        if repaired or not (sure & stream & (examples.labels == examples.labels[first])).any():
            scaled = scale_of(examples, examples.episodes == episode)(examples.batch.values[rows])
            sure[rows[max(regimes_of(scaled), key=lambda own: np.count_nonzero(own < _OPENING_ROWS))]] = True
    return sure
