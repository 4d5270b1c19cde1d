"""The baseline that a stream learns from its first windows, with no label."""

import sys
import zlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Floats, Ints, Singles
from stream_fmm.health.baselines import Baseline, Baselines
from stream_fmm.health.scale import known, sound
from stream_fmm.inputs import Batch
from stream_fmm.learning.fitting import one_thread
from stream_fmm.teaching.examples import Examples
from stream_fmm.teaching.sampling import evenly

WINDOWS = 256
_VALUES, _FEWEST_ROWS = 8192, 64
"""About how many values are kept of those windows."""


@dataclass(eq=False, slots=True)
class Provisional:
    """It keeps some of the windows, as offsets from the first, and starts again if the features change.

    `learn` never writes into an array, so a shallow copy stays as it is.
    """

    seen: int = 0
    adopted: tuple[object, Baseline | None] = (None, None)
    """What the fit with this token made of it."""
    _signature: int = 0
    _names: tuple[Hashable, ...] = ()
    _origin: Floats = field(default_factory=lambda: np.empty(0))
    _parts: tuple[Singles, ...] = ()
    _baseline: Baseline | None = None

    @property
    def steady_for(self) -> int:
        """How many windows, at least 1, may be answered with it as it is before `learn` must see them."""
        return WINDOWS - self.seen or sys.maxsize

    def follow(self, names: tuple[Hashable, ...]) -> None:
        """Start again unless these are the features that it has seen."""
        if names is not self._names:
            if (signature := _signature(names)) != self._signature:
                self.seen, self._parts, self._baseline, self.adopted = 0, (), None, (None, None)
            self._names, self._signature = names, signature

    def learn(self, batch: Batch) -> None:
        """See windows that have been answered, any number at once."""
        self.follow(batch.names)
        if self.seen == WINDOWS or not len(batch):
            return
        if not self.seen:
            self._origin = known(sound(batch.values[0]))
        kept = _kept(len(batch.names))
        rows = [row for row in range(min(len(batch), WINDOWS - self.seen)) if self.seen + row in kept]
        if rows:
            self._parts += ((batch.values[rows] - self._origin).clip(-1e38, 1e38).astype(np.float32),)
        self.seen = min(self.seen + len(batch), WINDOWS)

    def windows(self) -> Floats:
        values: Floats = np.vstack(self._parts) + self._origin
        return values

    def baseline(self, names: tuple[Hashable, ...]) -> Baseline | None:
        """None while it is learning these features. It is fitted when first needed."""
        if self.seen < WINDOWS or (names is not self._names and _signature(names) != self._signature):
            return None
        if self._baseline is None:
            values = self.windows()
            zeros: Ints = np.zeros(len(values), np.int64)
            order, healthy = np.arange(float(len(values))), zeros == 0
            examples = Examples(Batch(names, values), [0], [0], [""], zeros, zeros, zeros, order, ~healthy)
            with one_thread():
                own = Baselines.derive(examples, healthy)[0].of("")
            self._baseline = replace(own, source="provisional", windows=WINDOWS)
        return self._baseline

    def state(self) -> State:
        rows = np.vstack(self._parts) if self._parts else None
        return {"seen": self.seen, "signature": self._signature, "origin": self._origin, "rows": rows}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state.get("rows") is None:
            return cls()
        origin = expect(state["origin"], np.float64, -1)
        rows = expect(state["rows"], np.float32, -1, len(origin))
        require(0 < len(rows) <= state["seen"] <= WINDOWS)
        return cls(state["seen"], _signature=state["signature"], _origin=origin, _parts=(rows,))


@lru_cache(256)
def _signature(names: tuple[Hashable, ...]) -> int:
    return zlib.crc32(repr(names).encode(errors="surrogatepass"))


@lru_cache(256)
def _kept(width: int) -> frozenset[int]:
    """The first window is always one."""
    return frozenset(evenly(np.arange(WINDOWS), max(_VALUES // max(width, 1), _FEWEST_ROWS)).tolist())
