"""The `max_wait` timers of one stream. They are never stored: they start afresh when a model is loaded."""

import math
import time
from collections.abc import Iterable, Mapping


class Timers:
    """When each sensor stops holding windows back. No timer ends before `next_due`."""

    __slots__ = ("_deadlines", "next_due")

    def __init__(self) -> None:
        self._deadlines: dict[str, float] = {}
        self.next_due = math.inf

    @property
    def idle(self) -> bool:
        return not self._deadlines

    def restart(self, sensors: Iterable[str], waits: Mapping[str, float]) -> None:
        now = time.monotonic()
        for sensor in sensors:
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
