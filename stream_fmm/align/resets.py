"""Following a clock that has gone back for good, without ever giving a window twice."""

from dataclasses import dataclass, field

import numpy as np

from stream_fmm.align.grid import first_ending_after, to_ticks
from stream_fmm.align.layout import Layout
from stream_fmm.arrays import Ints

_MAX_SPANS = 16
_MIN_CALLS = 3
_MIN_SECONDS = 60
_MIN_WINDOWS = 3


@dataclass(slots=True)
class Resets:
    """The stretches of time that have had windows, and the evidence so far that the clock went back."""

    spans: list[list[int]] = field(default_factory=list)
    """First and last window numbers, in order. Short pauses are part of a span."""
    strays: list[int] = field(default_factory=list)
    """For samples far behind: the closed tick when they began, their first and last ticks, and the calls."""

    def claim(self, numbers: Ints, layout: Layout) -> Ints:
        """Record these rising window numbers, and return those that have not been given before."""
        pause = layout.far // max(to_ticks(layout.hop), 1)
        if self.spans and 0 < numbers[0] - self.spans[-1][1] <= pause - (numbers[-1] - numbers[0]):
            self.spans[-1][1] = int(numbers[-1])
            return numbers
        for first, last in self.spans:
            if len(numbers) and numbers[0] <= last:
                numbers = numbers[(numbers < first) | (numbers > last)]
        if len(numbers):
            self._add(numbers, pause)
        return numbers

    def confirmed(self, behind: Ints, closed: int, layout: Layout) -> bool:
        """Weigh one call's ticks from far behind. True once they alone have run on through unused time."""
        first, last = int(behind.min()), int(behind.max())
        number = first_ending_after(layout.grid, last)
        if any(start <= number <= stop for start, stop in self.spans):
            self.strays = []
        elif self.strays and self.strays[0] == closed and abs(first - self.strays[2]) <= layout.far:
            self.strays[2:] = max(last, self.strays[2]), self.strays[3] + (last > self.strays[2])
        else:
            self.strays = [closed, first, last, 1]
        if not self.strays:
            return False
        _, first, last, calls = self.strays
        return calls >= _MIN_CALLS and last - first >= to_ticks(
            max(_MIN_SECONDS, _MIN_WINDOWS * layout.window)
        )

    def _add(self, numbers: Ints, pause: int) -> None:
        breaks = np.flatnonzero(np.diff(numbers) > pause)
        firsts = np.sort([*(span[0] for span in self.spans), numbers[0], *numbers[breaks + 1]])
        lasts = np.sort([*(span[1] for span in self.spans), numbers[-1], *numbers[breaks]])
        gaps = firsts[1:] - lasts[:-1]
        widest = np.sort(gaps.argsort(kind="stable")[-(_MAX_SPANS - 1) :])
        kept = widest[gaps[widest] > pause]
        self.spans = np.column_stack([firsts[[0, *(kept + 1)]], lasts[[*kept, -1]]]).tolist()
