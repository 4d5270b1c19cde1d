"""The id under which a model learns a window, so that the window can be unlearned anywhere, later."""

from hashlib import blake2b

import numpy as np

from stream_fmm.arrays import Floats, Ints


def window_ids(stream: str, ends: Floats) -> Ints:
    """Non-zero ids that depend only on the stream's name and each window's end.

    Stored models hold these ids, so the formula must never change.
    """
    offset = int.from_bytes(blake2b(stream.encode(), digest_size=8).digest(), "little")
    # Adding zero turns -0.0 into 0.0. The sum wraps, so no two ends of one stream share an id.
    bits = (np.asarray(ends, np.float64) + 0.0).view(np.uint64) + np.uint64(offset)
    return np.where(bits == 0, 1, bits.view(np.int64))
