"""How often a device reports, and so how long a silence means that it is gone."""

import math
from dataclasses import dataclass

MIN_SILENCE_SECONDS = 10.0
_MISSED_REPORTS = 3
_HALF_LIFE_GAPS = 20
_GAPS_TO_TRUST = 3


@dataclass(slots=True)
class Pace:
    """Times are on the server's clock.

    `gap` is the longest recent wait between reports. It fades with time, not with the count of reports, so
    the requests of one upload do not hide the wait between uploads.
    """

    heard_at: float | None = None
    due: float = math.inf
    limit: float = math.inf
    gap: float = 0.0
    gaps: int = 0
    outage: float = 0.0
    back_at: float = 0.0
    interrupted: bool = False

    def hear(self, now: float, period: float, covered: float, max_wait: float | None) -> None:
        """Take a report that `covered` some seconds of live data, which is the best guess at a new pace."""
        if self.heard_at is not None and not self.interrupted:
            self._learn(max(now - self.heard_at, 0.0), now)
        trusted = self.gaps >= _GAPS_TO_TRUST
        if max_wait is not None:
            self.limit = max(max_wait, _MISSED_REPORTS * self.gap)
        else:
            usual = max(self.gap, period, 0.0 if trusted else covered)
            self.limit = max(MIN_SILENCE_SECONDS, _MISSED_REPORTS * usual)
        self.heard_at, self.due, self.interrupted = now, now + self.limit, False

    def resume(self, now: float) -> None:
        """The server could not listen until now, so the silence so far says nothing of the device."""
        self.due, self.interrupted = now + self.limit, True

    def pause(self) -> None:
        self.limit, self.due, self.interrupted = math.inf, math.inf, True

    def _learn(self, gap: float, now: float) -> None:
        self.gaps += 1
        if gap <= self.limit:
            faded = self.gap * 0.5 ** (gap / (_HALF_LIFE_GAPS * self.gap)) if self.gap else 0.0
            self.gap = max(gap, faded)
            return
        # One long silence is an outage. Two with little between them are how the device reports.
        shorter = min(gap, self.outage)
        if now - gap - self.back_at < shorter:
            self.gap = max(self.gap, shorter)
        self.outage, self.back_at = gap, now
