"""The one interface between the routes and whoever owns the models.

Commands, results and errors are plain values that can be pickled, so an owner may live in another process.
A result of type `bytes` is the finished reply: JSON, except for `Export`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from service.messages.samples import Samples
from stream_fmm.inputs import Label
from stream_fmm.replies import ModelSummary

Result = TypeVar("Result")

type Format = Literal["json", "csv", "parquet"]


class Command[Result]:
    """Something that one model is asked to do or tell."""


class Write(Command[bytes]):
    """A command that changes its model."""


class Retry(NamedTuple):
    """Digests of an Idempotency-Key and of the request that carried it."""

    key: bytes
    request: bytes


class ModelStatus(NamedTuple):
    """A model's summary, and what it has done since it was loaded."""

    summary: ModelSummary
    activity: dict[str, int]


class Page(NamedTuple):
    """Part of a list, as JSON or as a file, and what to pass as `after` for the next part."""

    body: bytes
    next: float | None


class Owner(Protocol):
    """Runs each model's commands one at a time."""

    async def call(self, model: str, command: Command[Result], retry: Retry | None = None) -> Result:
        """Return only once every effect that the result reflects is on disk."""

    async def survey(self, command: Command[Result]) -> dict[str, Result]:
        """Ask every model, by name, without waiting for its turn."""

    async def models(self) -> list[ModelStatus]:
        """Every model, in any order."""

    async def check(self) -> None:
        """Raise `Unavailable` unless writes can be accepted."""

    def begin_stop(self) -> None:
        """Keep no reply waiting for long work from now on."""

    async def close(self) -> None:
        """Finish what was accepted, and let go of the store."""


@dataclass
class Configure(Write):
    """Create the model, or change what the `body` of a PUT gives. `discard` lets a `rebuild` lose things."""

    body: Mapping[str, Any]
    rebuild: bool = False
    discard: bool = False


@dataclass
class Import(Write):
    data: bytes


class Export(Command[bytes]):
    pass


class GetModel(Command[bytes]):
    pass


class GetStatus(Command[ModelStatus]):
    pass


class DeleteModel(Write):
    pass


@dataclass
class GetRules(Command[bytes]):
    limit: int | None
    stream: str | None = None


@dataclass
class GetRule(Command[bytes]):
    id: int


class GetImbalance(Command[bytes]):
    pass


class GetScores(Command[bytes]):
    pass


@dataclass
class GetSuggestions(Command[bytes]):
    limit: int


class GetHistory(Command[bytes]):
    pass


@dataclass
class Learn(Write):
    rows: list[dict[str, Any]]
    labels: list[Label]


@dataclass
class Predict(Command[bytes]):
    """`single` asks for one prediction in place of a list."""

    rows: list[dict[str, Any]]
    single: bool
    explain: bool


@dataclass
class Ingest(Write):
    stream: str
    samples: Samples
    complete_until: float | None


@dataclass
class IngestMany(Write):
    """Samples of many streams, with the lines that could not be read. The reply is `WriteReport`."""

    streams: dict[str, Samples]
    unreadable: int
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass
class ListStreams(Command[bytes]):
    after: str | None
    limit: int


@dataclass
class GetStream(Command[bytes]):
    stream: str


@dataclass
class DeleteStream(Write):
    stream: str


@dataclass
class ListPredictions(Command[Page]):
    stream: str
    start: float
    end: float
    after: float
    limit: int
    format: Format


@dataclass
class ListSamples(ListPredictions):
    """With no `sensors`, those of all."""

    sensors: list[str]


@dataclass
class GetTimeline(Command[bytes]):
    """With no `start`, the newest `points` windows up to `end`."""

    stream: str
    start: float | None
    end: float
    points: int


@dataclass
class ExplainWindow(Command[bytes]):
    stream: str
    end: float


@dataclass
class AddLabel(Write):
    stream: str
    start: float
    end: float | None
    label: Label
    note: str | None = None
    wait: bool = True


@dataclass
class ChangeLabel(Write):
    """`fields` holds any of `start`, `end`, `label`, `note` and `deleted`."""

    stream: str
    id: int
    fields: dict[str, Any]


@dataclass
class ListLabels(Command[Page]):
    """None does not filter. `living` leaves out deleted streams, and needs the stream to exist."""

    stream: str | None
    living: bool
    label: Label | None
    deleted: bool | None
    start: float
    end: float
    newest_first: bool
    after: int | None
    limit: int
    format: Format


@dataclass
class RenameClass(Write):
    old: Label
    new: Label
