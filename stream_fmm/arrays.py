"""Array types, and the one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Every kernel is cached on disk and divides by zero as numpy does. `options` are numba's."""
    import numba  # only now, so that the array types can be had without it

    return cast(Function, numba.njit(cache=True, error_model="numpy", **options)(function))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a hot loop, which is free of the interpreter lock while it runs."""
    return compiled(function, nogil=True, fastmath=_FAST_MATH)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that neither allocates nor calls one that does, so that its slices need no reference counts."""
    return compiled(function, nogil=True, fastmath=_FAST_MATH, _nrt=False)
