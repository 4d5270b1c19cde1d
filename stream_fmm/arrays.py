"""Array types, and the one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from stream_fmm.kernel_cache import cache_folder

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Records = Any
"""A structured array. Kernels read a record's fields as attributes."""

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Every kernel is cached on disk if it can be, and divides by zero as numpy does. `options` are numba's."""
    import numba  # only now, so that the array types can be had without it

    # Numba reads these settings as it wraps a function, so the caller's own kernels never see ours.
    config: Any = numba.config
    settings = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    folder = cache_folder(function.__module__, config.CACHE_DIR)
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder), "UserProvidedCacheLocator"
    try:
        return cast(Function, numba.njit(cache=folder is not None, error_model="numpy", **options)(function))
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = settings


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a hot loop, which is free of the interpreter lock while it runs."""
    return compiled(function, nogil=True, fastmath=_FAST_MATH)


def exact_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with strict arithmetic, so that it gives the same bits as numpy."""
    return compiled(function, fastmath=False)
