"""What a watch reports, and its wording."""

from typing import Literal, TypedDict

from stream_fmm.inputs import Label

AlarmKind = Literal["state", "novel", "offline", "silent", "stuck"]
Severity = Literal["info", "low", "medium", "high"]
StreamStatus = Literal["learning", "normal", "fault", "unknown", "offline"]
Change = Literal["raised", "changed", "cleared", "noted"]

SEVERITY: dict[AlarmKind, Severity] = {
    "state": "high",
    "novel": "medium",
    "offline": "medium",
    "silent": "low",
    "stuck": "low",
}


class AlarmEvent(TypedDict):
    """An alarm as it stands after a change. All events of one alarm share a `number`, counted on its stream.

    Times are on the stream's clock; `time` is when the change was seen. `anomaly` is the highest so far.
    `noted` is no alarm, but a change of class in a model that knows no healthy one.
    """

    change: Change
    number: int
    kind: AlarmKind
    severity: Severity
    label: Label | None
    previous: Label | None
    sensors: list[str]
    anomaly: float | None
    start: float
    end: float | None
    time: float


def describe(kind: str, label: Label | None, sensors: list[str]) -> str:
    """What is wrong, in a few words."""
    names = ", ".join(sensors)
    if kind in ("silent", "stuck"):
        return f"{names} {'is' if len(sensors) == 1 else 'are'} {'frozen' if kind == 'stuck' else 'silent'}"
    if kind == "offline":
        return "offline"
    what = "unlike healthy running or any known fault" if label is None else str(label)
    return f"{what}, seen in {names}" if names else what
