"""How the aligner's kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import intrinsic

from stream_fmm.arrays import Function, compiled

Records = Any
"""A structured array. Kernels read a record's fields as attributes."""


def exact_kernel(function: Function) -> Function:
    """Compile with strict arithmetic, so that a time gets the same tick here as in numpy."""
    return compiled(function)


def finite_kernel(function: Function) -> Function:
    """Compile for values known to be finite. It may not allocate, so its slices need no reference counts."""
    return compiled(function, fastmath=True, _nrt=False)


def _chooser(comparison: str) -> Callable[[float, float], float]:
    """A kernel's `min` or `max` of finite floats. Unlike those, it lets the loop around it vectorise."""

    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *pair, flags=["fast"]), *pair, flags=["fast"])

    def choose(context: Any, left: Any, right: Any) -> Any:
        return numba.float64(numba.float64, numba.float64), generate

    return cast(Callable[[float, float], float], intrinsic(choose))


lesser, greater = _chooser("<"), _chooser(">")
