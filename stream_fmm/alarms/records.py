"""An alarm as a server keeps it: a watch's newest event, and what people have done about it."""

from typing import Literal, TypedDict

from stream_fmm.alarms.events import AlarmKind, Severity
from stream_fmm.inputs import Label

type AlarmChange = Literal[
    "raised",
    "changed",
    "cleared",
    "noted",
    "acknowledged",
    "unacknowledged",
    "shelved",
    "unshelved",
    "labelled",
]


class Alarm(TypedDict):
    """One event on one device. It is `active` until it has an `end`.

    `start`, `end` and `time` (of its newest change of kind) are on the stream's clock, and the other times on
    the server's. `change` is the last thing that happened to it, and `event` that change's place in the
    event stream. Only release 0.1 raised the kind `rare`.
    """

    id: int
    stream: str
    kind: AlarmKind | Literal["rare"]
    severity: Severity
    active: bool
    label: Label | None
    previous: Label | None
    sensor: str | None
    sensors: list[str]
    anomaly: float | None
    start: float
    end: float | None
    time: float | None
    raised_at: float
    text: str
    acknowledged: bool
    acknowledged_at: float | None
    note: str | None
    shelved_until: float | None
    label_id: int | None
    change: AlarmChange
    event: int


class AlarmList(TypedDict):
    """A page of alarms, and how many meet the filters. For the next page, pass `next` as `offset`."""

    alarms: list[Alarm]
    total: int
    next: int | None


UNTOUCHED = {
    "acknowledged": False,
    "acknowledged_at": None,
    "note": None,
    "shelved_until": None,
    "label_id": None,
}
"""The fields of an alarm that nobody has handled."""
