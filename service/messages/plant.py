"""What alarms, listeners, MQTT and notifications ask of a model's owner.

`GetCursor`, `GetFleet` and `GetSerial` are also for `Owner.survey`.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from service.messages.commands import Command, Page, Write
from stream_fmm.alarms import AlarmKind, Severity, StreamStatus
from stream_fmm.inputs import Label


@dataclass
class ListAlarms(Command[Page]):
    """None does not filter. `start` and `end` choose the alarms that overlap that range."""

    stream: str | None
    kind: AlarmKind | None
    severity: Severity | None
    active: bool | None
    pending: bool | None
    start: float | None
    end: float | None
    order: Literal["newest", "severity"]
    offset: int
    limit: int
    format: Literal["json", "csv", "parquet"]


@dataclass
class GetAlarm(Command[bytes]):
    id: int


@dataclass
class AcknowledgeAlarm(Write):
    id: int
    acknowledged: bool
    note: str | None


@dataclass
class ShelveAlarm(Write):
    id: int
    seconds: float
    note: str | None


@dataclass
class LabelAlarm(Write):
    """Without a `label`, the alarm's own is confirmed."""

    id: int
    label: Label | None
    note: str | None


@dataclass
class PauseStream(Write):
    stream: str


class Cursor(NamedTuple):
    """A place in one model's alarm events and windows."""

    model: int
    alarm: int
    window: int


class Event(NamedTuple):
    """A change to an alarm. `data` is the alarm as it then stood, in JSON."""

    stream: str
    number: int
    data: bytes


class Events(NamedTuple):
    """`predictions` has JSON lists of them, by stream. `cursor` is how far all these reach."""

    alarms: list[Event]
    predictions: dict[str, list[bytes]]
    cursor: Cursor


class GetCursor(Command[Cursor]):
    pass


@dataclass
class ReadEvents(Command[Events]):
    """What came after `cursor` and up to `until`, or the first part of that."""

    cursor: Cursor
    until: Cursor
    predictions: bool


@dataclass
class ReadOutbox(Command[tuple[list[Event], int]]):
    """What a destination has yet to get, and the event that this reaches.

    For `people` that is each alarm that calls for one, as it stands now, and otherwise every event.
    With no `after`, the destination's stored place is used.
    """

    destination: bytes
    after: int | None
    people: bool


@dataclass
class MarkSent(Write):
    destination: bytes
    model: int
    reached: int


class Standing(NamedTuple):
    """One stream now. `time` is the end of its newest window, and `heard_at` is on the server's clock."""

    stream: str
    status: StreamStatus
    label: Label | None
    since: float | None
    alarms: int
    anomaly: float | None
    time: float | None
    heard_at: float | None


class Fleet(NamedTuple):
    """Some of a model's streams, and counts over all of them."""

    streams: list[Standing]
    statuses: dict[StreamStatus, int]
    active_alarms: dict[Severity, int]


@dataclass
class GetFleet(Command[Fleet]):
    """With a `limit`, the streams that are in trouble come first."""

    limit: int | None


class Message(NamedTuple):
    """An MQTT message. One that a broker may deliver again has a `receipt`, which it would have again."""

    topic: str
    stream: str
    sensor: str | None
    payload: bytes
    arrived: float
    receipt: int | None
    repeated: bool


@dataclass
class Intake:
    """What became of some messages: counts, and the topic and fault of the first few that had one."""

    outcomes: dict[str, int] = field(default_factory=dict)
    problems: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class IngestMessages(Command[Intake]):
    """`serial` counts all that the subscriber has received for any model, these included."""

    messages: list[Message]
    serial: int


class GetSerial(Command[int]):
    """The `serial` of the model's newest messages."""
