"""The dashboard's own questions, and their replies."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from service.messages.commands import Command
from stream_fmm.alarms import StreamStatus
from stream_fmm.inputs import Label

type FleetOrder = Literal["status", "name", "since", "anomaly", "last_end"]


@dataclass
class ListFleet(Command[bytes]):
    search: str
    status: StreamStatus | Literal["alarm"] | None
    label: str | None
    sort: FleetOrder
    reverse: bool
    offset: int
    limit: int


class FleetRow(TypedDict):
    """One stream's debounced status, which began at `since`. `alarms` tells of those that have not ended."""

    name: str
    status: StreamStatus
    label: Label | None
    since: float | None
    anomaly: float | None
    last_end: float | None
    alarms: list[str]
    open_label: Label | None


class ClassCount(TypedDict):
    """How many streams are in one class now."""

    label: Label
    count: int


class FleetPage(TypedDict):
    """A page of the `matched` streams. The other counts are of the whole fleet."""

    streams: list[FleetRow]
    matched: int
    total: int
    in_alarm: int
    statuses: dict[StreamStatus, int]
    classes: list[ClassCount]


@dataclass
class GetBaseline(Command[bytes]):
    stream: str


@dataclass
class GetSpectrum(Command[bytes]):
    stream: str
    sensor: str
    start: float
    end: float


class Spectrum(TypedDict):
    """The amplitude at each frequency, in the sensor's unit, of the samples from `start` to `end`.

    The lists are empty if too few samples are kept.
    """

    start: float
    end: float
    hz: list[float]
    amplitude: list[float]


@dataclass
class TryBudget(Command[bytes]):
    false_alarms: float


class Flagged(TypedDict):
    """How many windows of one kind there are, and how many are flagged with each budget."""

    windows: int
    present: int
    tried: int


class BudgetTrial(TypedDict):
    """Today's model on the newest windows of `streams` streams, with the present budget and the one tried.

    The windows are parted by their labels. `alarms` counts the alarms that all of them would raise.
    """

    streams: int
    healthy: Flagged
    faulty: Flagged
    unlabelled: Flagged
    alarms: Flagged
