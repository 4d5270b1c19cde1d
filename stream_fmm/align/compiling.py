"""The two kinds of arithmetic that the aligner's kernels need."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Records = Any
"""A structured array. Kernels read a record's fields as attributes."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def exact_kernel(function: _Function) -> _Function:
    """Compile with strict arithmetic, so that a time gets the same tick here as in numpy."""
    return cast(_Function, numba.njit(cache=True, error_model="numpy")(function))


def finite_kernel(function: _Function) -> _Function:
    """Compile for values known to be finite, which lets minima and maxima vectorise."""
    return cast(_Function, numba.njit(cache=True, error_model="numpy", fastmath=True)(function))
