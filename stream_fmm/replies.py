"""What the server answers: plain dictionaries, ready for JSON. Times are epoch seconds."""

from typing import Literal, NotRequired, TypedDict

from stream_fmm.align import SensorHealth
from stream_fmm.inputs import Label
from stream_fmm.results import Explanation, Prediction, Rule


class SensorSummary(TypedDict):
    """A declared sensor."""

    period: float
    unit: str | None


class ModelSummary(TypedDict):
    """A model's set-up and progress. `learned` counts labelled rows and windows; `rules` is a count."""

    name: str
    sensors: dict[str, SensorSummary]
    window: float | None
    hop: float | None
    max_wait: float | None
    learned: int
    classes: list[Label]
    rules: int
    theta: float
    streams: int


class ModelList(TypedDict):
    """Every model, by name."""

    models: list[ModelSummary]


class WindowPrediction(Prediction):
    """The answer for the window `[start, end)`, made before the window was learned."""

    start: float
    end: float
    missing: list[str]


class SampleCounts(TypedDict):
    """What became of the samples. `messages` say how to fix what `reasons` counts."""

    accepted: int
    duplicates: int
    late: int
    rejected: int
    reasons: dict[str, int]
    messages: list[str]


class SamplesReply(SampleCounts):
    """What became of the samples, and the answers for the windows that they closed."""

    predictions: list[WindowPrediction]


class WriteReport(SampleCounts):
    """What became of the samples of many streams. `refused` counts the streams that were past a limit."""

    refused: int


class PredictionPage(TypedDict):
    """Stored predictions, oldest first. For the next page, pass `next` as `after`."""

    predictions: list[WindowPrediction]
    next: float | None


class WindowExplanation(TypedDict):
    """The answer given at the time, and the reasoning of today's rules, which may have changed since."""

    prediction: WindowPrediction
    explanation: Explanation
    note: str


class Band(TypedDict):
    """A sensor's lowest and highest value at each point, or null where it was missing."""

    low: list[float | None]
    high: list[float | None]


class Timeline(TypedDict):
    """Stored windows in columns. A point merges `count` neighbours and shows the rarest label among them.

    `shown_end` is the end of the window whose answer is shown. `truncated` says that the range held too
    many windows, and that the oldest were left out.
    """

    start: list[float]
    end: list[float]
    count: list[int]
    sensors: dict[str, Band]
    shown_end: list[float]
    label: list[Label | None]
    confidence: list[float]
    novel: list[bool]
    rare: list[bool]
    truncated: bool


class LabelRecord(TypedDict):
    """A labelled range. `end` is as it was sent; `until` is where it really ends, and null while open."""

    id: int
    start: float
    end: float | None
    label: Label
    until: float | None
    open: bool


class LabelReply(LabelRecord):
    """A label, with how many windows this request learned and how many it unlearned."""

    windows: int
    unlearned: int
    beyond_retention: bool
    messages: list[str]


class LabelPage(TypedDict):
    """A stream's labels in the order that they were sent. For the next page, pass `next` as `after`."""

    labels: list[LabelRecord]
    next: int | None


AlarmKind = Literal["state", "rare", "novel", "silent"]


class Alarm(TypedDict):
    """A lasting change on a stream. `active` is false when a rare, novel or silent spell is over.

    `time` is the end of the stream's newest window, and `raised_at` is on the server's clock.
    """

    id: int
    stream: str
    kind: AlarmKind
    active: bool
    label: Label | None
    previous: Label | None
    sensor: str | None
    time: float | None
    raised_at: float
    text: str


class AlarmList(TypedDict):
    """Stored alarms, newest first."""

    alarms: list[Alarm]


class StreamSummary(TypedDict):
    """One device now. `state`, `rare`, `novel` and `silent` are debounced; `prediction` is the newest."""

    name: str
    state: Label | None
    rare: Label | None
    novel: bool
    silent: list[str]
    prediction: WindowPrediction | None
    windows: int
    first_start: float | None
    open_label: LabelRecord | None
    sensors: dict[str, SensorHealth]


class StreamPage(TypedDict):
    """Streams by name. For the next page, pass `next` as `after`."""

    streams: list[StreamSummary]
    total: int
    next: str | None


class Learned(TypedDict):
    """How many rows the request taught."""

    learned: int


class RuleList(TypedDict):
    """A model's rules, starting with the best supported one of each class."""

    rules: list[Rule]
    total: int


class HistoryPoint(TypedDict):
    """The learner at one moment of the server's clock."""

    time: float
    learned: int
    rules: int
    theta: float


class History(TypedDict):
    """How the learner grew, oldest point first. The last point is the present."""

    points: list[HistoryPoint]


class Health(TypedDict):
    """The server is ready."""

    status: Literal["ok"]


class FieldProblem(TypedDict):
    """One fault in a request: where it is, and the fix."""

    loc: list[str | int]
    msg: str


class Problem(TypedDict):
    """Why a request was refused."""

    code: str
    message: str
    detail: NotRequired[list[FieldProblem]]
