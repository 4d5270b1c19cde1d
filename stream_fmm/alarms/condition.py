"""The machine's condition: on-delay and off-delay over its windows' answers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stream_fmm.alarms.events import StreamStatus
from stream_fmm.inputs import Label

type Window = Mapping[str, Any]

FLAGGED = ("fault", "unknown")
_SLOWER = 3
_SENSORS_NAMED = 3


@dataclass(slots=True)
class Condition:
    """`status`, `label` and `since` are settled. The rest is about the windows that may change them."""

    status: StreamStatus = "learning"
    label: Label | None = None
    since: float | None = None
    answer: tuple[StreamStatus, Label | None] = ("learning", None)
    answer_run: int = 0
    answer_start: float = 0.0
    contrary_run: int = 0
    contrary_start: float = 0.0
    relapses: int = 0
    peak: float | None = None
    blame: Counter[str] = field(default_factory=Counter)

    @property
    def sensors(self) -> list[str]:
        """Those most often behind the flagged windows."""
        return [name for name, _ in self.blame.most_common(_SENSORS_NAMED)]

    def see(self, window: Window, needed: int, plain: bool) -> bool:
        """Take one window, and return whether the settled status or class changed."""
        status = window["status"]
        answer = (status, None if status == "unknown" else window["label"])
        if answer != self.answer or not self.answer_run:
            self.answer, self.answer_run, self.answer_start = answer, 0, window["start"]
        self.answer_run += 1
        flagged, was_flagged = status in FLAGGED, self.status in FLAGGED
        if flagged:
            self._add_evidence(window, afresh=not was_flagged and not self.contrary_run)
        if plain or flagged == was_flagged:
            self.relapses += was_flagged and self.contrary_run > 0
            self.contrary_run = 0
            # A fault that has a name keeps it through a short spell of doubt.
            wait = needed * _SLOWER if self.status == "fault" and not plain else needed
            if answer == (self.status, self.label) or self.answer_run < wait:
                return False
            if plain or not flagged:
                self.since = self.answer_start
            self.status, self.label = answer
            return True
        if not self.contrary_run:
            self.contrary_start = window["start"]
        self.contrary_run += 1
        # A fault near the limit comes and goes. Each return lengthens the off-delay, so it stays one alarm.
        if self.contrary_run < needed * (1 + min(self.relapses, _SLOWER)):
            return False
        in_doubt = flagged and self.answer_run < needed
        self.status, self.label = ("unknown", None) if in_doubt else answer
        self.since, self.contrary_run, self.relapses = self.contrary_start, 0, 0
        return True

    def _add_evidence(self, window: Window, afresh: bool) -> None:
        if afresh:
            self.blame, self.peak = Counter(), None
        self.blame.update(window.get("sensors") or ())
        if (anomaly := window.get("anomaly")) is not None:
            self.peak = max(anomaly, self.peak or 0.0)
