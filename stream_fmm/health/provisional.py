"""The baseline that a stream learns from its first windows, with no label."""

import sys
from typing import Self

from stream_fmm.archive import State
from stream_fmm.inputs import Batch


class Provisional:
    @property
    def steady_for(self) -> int:
        """How many windows, at least 1, may be answered with it as it is before `learn` must see them."""
        return sys.maxsize

    def learn(self, batch: Batch) -> None:
        """See windows that have been answered, any number at once."""

    def state(self) -> State:
        return {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls()
