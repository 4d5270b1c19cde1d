"""Array types, and the one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: _Function) -> _Function:
    """Compile a hot loop: cached on disk, and free of the interpreter lock while it runs."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(_Function, compiler(function))


def lean_kernel(function: _Function) -> _Function:
    """A kernel that neither allocates nor calls one that does, so that its slices need no reference counts."""
    options: dict[str, Any] = {"fastmath": _FAST_MATH, "_nrt": False}
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
