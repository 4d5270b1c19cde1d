"""What became of the samples in one call, and why."""

import difflib
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from stream_fmm.align.windows import Windows
from stream_fmm.arrays import Floats

Outcome = Literal["accepted", "duplicates", "late", "rejected"]

REASONS: dict[str, tuple[Outcome | None, str]] = {
    "duplicate": ("duplicates", "repeated a time and value already received"),
    "conflict": ("rejected", "gave a time already received another value; the first stands"),
    "late": ("late", "came after their window closed"),
    "backfilled": ("accepted", ""),
    "clock_reset": (
        "late",
        "lie far back, as if the device's clock was reset; if it stays so, the stream will follow it",
    ),
    "not_finite": ("rejected", "had a null, NaN or infinite value"),
    "absurd_value": ("rejected", "had a magnitude of 1e30 or more, which is taken for an error code"),
    "bad_time": ("rejected", "had a null, NaN or infinite time"),
    "time_unit": ("rejected", "had a time that looks like milliseconds or finer; send seconds"),
    "future_time": (
        "rejected",
        "lie hours ahead of the server's clock; check the device's clock and time zone",
    ),
    "wild_time": ("rejected", "had a time far from those around it; check the device's clock"),
    "unconfirmed_jump": (
        "rejected",
        "jumped far ahead; they are used only if the next samples carry on there",
    ),
    "unknown_sensor": ("rejected", "are for a sensor that is not declared"),
    "withdrawn": (None, "from an earlier call were dropped, as later samples showed their time to be wrong"),
    "wild_complete_until": (None, "was ignored: it must be in seconds, and near the stream's samples"),
}
"""Each reason, with the count that it adds to and the words for it."""

_MAX_MESSAGES = 20
_MAX_NAME_LENGTH = 200


class Fault(NamedTuple):
    """Samples of one sensor that were set aside for one reason."""

    sensor: str
    reason: str
    samples: int
    time: float | None = None


@dataclass(slots=True)
class Ingested:
    """The outcome of `ingest`. The four counts add up to the number of samples given."""

    windows: Windows
    accepted: int = 0
    duplicates: int = 0
    late: int = 0
    rejected: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    heard: list[str] = field(default_factory=list)
    """The sensors that had a sample accepted."""
    backlog: bool = False
    """More windows are ready than `max_windows` let through. The next call, even an empty one, goes on."""

    behind: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)
    """The times and values of the samples with the reason `late`, from which their windows can be made again."""

    def take_back_late(self) -> None:
        """Stop counting the samples that are `behind`."""
        self.late, self.behind = self.late - self.reasons.pop("late", 0), {}
        self.messages = [message for message in self.messages if not message.endswith(REASONS["late"][1])]

    def note(self, fault: Fault) -> None:
        """Count a fault, and describe it."""
        outcome = REASONS[fault.reason][0]
        if outcome:
            setattr(self, outcome, getattr(self, outcome) + fault.samples)
        self.reasons[fault.reason] = self.reasons.get(fault.reason, 0) + fault.samples
        if len(self.messages) < _MAX_MESSAGES and outcome != "accepted":
            self.messages.append(_describe(fault, self.windows.sensors))


def suggest(name: str, sensors: tuple[str, ...]) -> str:
    """Advice for a sensor name that is not declared."""
    known = {sensor.casefold(): sensor for sensor in sensors}
    nearest = difflib.get_close_matches(str(name)[:_MAX_NAME_LENGTH].casefold(), known, n=1, cutoff=0.5)
    return f"did you mean {known[nearest[0]]!r}?" if nearest else "check its name, or add the sensor"


def _describe(fault: Fault, sensors: tuple[str, ...]) -> str:
    words = REASONS[fault.reason][1]
    if fault.reason == "wild_complete_until":
        return f"complete_until {fault.time} {words}"
    if fault.reason == "unknown_sensor":
        words += f"; {suggest(fault.sensor, sensors)}"
    where = "" if fault.time is None else f" (the first at {fault.time})"
    return f"{str(fault.sensor)[:_MAX_NAME_LENGTH]!r}: {fault.samples} sample(s){where} {words}"
