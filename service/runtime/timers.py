"""When a stream's windows stop waiting for its sensors."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stream_fmm.sensors import Setup

_SHORTEST_WAIT = 60.0
_PERIODS_WAITED = 3

# A stream that has not sent `complete_until` for this long has stopped doing so, and gets its timers back.
_COMPLETING_SECONDS = 24 * 3600


def waits_of(setup: Setup, max_wait: float | None) -> dict[str, float]:
    """A sensor that reports only on change is never late."""
    return {
        name: max_wait or max(_PERIODS_WAITED * (sensor.period or 0), _SHORTEST_WAIT)
        for name, sensor in setup.sensors.items()
        if not sensor.held
    }


@dataclass(slots=True)
class Timers:
    """One stream's. No timer ends before `next_due`. They start afresh when a model is loaded.

    `quiet` means that no sensor has been heard yet, or that all have timed out. With a `backlog`, more windows
    are ready than one request could close.
    """

    completed_at: float = -math.inf
    timed: bool = True
    quiet: bool = True
    backlog: bool = False
    next_due: float = math.inf
    _deadlines: dict[str, float] = field(default_factory=dict)

    @property
    def idle(self) -> bool:
        return not self._deadlines

    def note(self, heard: bool, backlog: bool, completed: bool, now: float) -> None:
        """Take note of a request's samples. A stream that says when it is complete needs no timers."""
        if completed:
            self.completed_at = now
        self.timed, self.backlog = now - self.completed_at > _COMPLETING_SECONDS, backlog
        self.quiet &= not heard

    def restart(self, sensors: Iterable[str], waits: Mapping[str, float]) -> None:
        now = time.monotonic()
        for sensor in sensors:
            if sensor in waits:
                deadline = self._deadlines[sensor] = now + waits[sensor]
                if deadline < self.next_due:
                    self.next_due = deadline

    def clear(self) -> None:
        self._deadlines.clear()
        self.next_due = math.inf

    def take_ended(self) -> list[str]:
        now = time.monotonic()
        ended = [sensor for sensor, deadline in self._deadlines.items() if deadline <= now]
        for sensor in ended:
            del self._deadlines[sensor]
        self.next_due = min(self._deadlines.values(), default=math.inf)
        return ended

    def state(self) -> tuple[float, bool, bool, bool]:
        """The first arguments that make it again."""
        return self.completed_at, self.timed, self.quiet, self.backlog
