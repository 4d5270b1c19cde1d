"""What the server answers: plain dictionaries, ready for JSON. Times are epoch seconds."""

from typing import Literal, NotRequired, TypedDict

from stream_fmm.alarms import StreamStatus
from stream_fmm.align import SensorHealth
from stream_fmm.inputs import Label
from stream_fmm.results import Explanation, Prediction, Rule, Status
from stream_fmm.sensors import Kind


class SensorSummary(TypedDict):
    """A declared sensor."""

    period: float | None
    unit: str | None
    kind: Kind


class ModelSummary(TypedDict):
    """A model's set-up and progress. `learned` counts labelled rows and windows; `rules` is a count.

    `rebuilding` is the share done of work on a new model, during which the old one answers, and otherwise null.
    `damaged` counts the rows of its store that were found damaged, and are left out.
    """

    name: str
    sensors: dict[str, SensorSummary]
    auto: bool
    window: float | None
    hop: float | None
    max_wait: float | None
    normal: list[Label]
    false_alarms: float
    learned: int
    classes: list[Label]
    rules: int
    theta: float
    streams: int
    rebuilding: float | None
    damaged: int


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


class SampleColumns(TypedDict):
    """One sensor's times and values."""

    t: list[float]
    v: list[float | str]


class SamplePage(TypedDict):
    """Kept samples in time order, in the form that they are posted in. For more, pass `next` as `after`."""

    sensors: dict[str, SampleColumns]
    next: float | None


class WindowExplanation(TypedDict):
    """The answer given at the time with its `rule`, and then today's answer with its `explanation`."""

    prediction: WindowPrediction
    rule: Rule | None
    today: WindowPrediction
    explanation: Explanation
    note: str


class Band(TypedDict):
    """A sensor's lowest and highest value at each point, or null where it was missing."""

    low: list[float | None]
    high: list[float | None]


class Timeline(TypedDict):
    """Stored windows in columns. A point merges `count` neighbours and shows the most urgent answer.

    `shown_end` is the end of that answer's window, `blamed` its `sensors`, and `anomaly` the highest of all.
    `truncated` says that the range held too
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
    status: list[Status]
    anomaly: list[float | None]
    blamed: list[list[str]]
    truncated: bool


class LabelRecord(TypedDict):
    """A labelled range. `end` is as it was sent; `until` is where it really ends, and null while open.

    `changed` is when it was last sent or edited, on the server's clock.
    """

    id: int
    stream: str
    start: float
    end: float | None
    label: Label
    until: float | None
    open: bool
    note: str | None
    changed: float | None
    deleted: bool
    stream_deleted: bool


class LabelReply(LabelRecord):
    """A label, with how many windows this request learned and how many it unlearned."""

    windows: int
    unlearned: int
    beyond_retention: bool
    messages: list[str]


class LabelPage(TypedDict):
    """Some of the `total` labels that meet the filters. For the next page, pass `next` as `after`."""

    labels: list[LabelRecord]
    total: int
    next: int | None


class StreamSummary(TypedDict):
    """One device now. `prediction` and `anomaly` are the newest; `status`, `state` and the rest are debounced.

    `since` is on the stream's clock, and `heard_at` on the server's.
    """

    name: str
    status: StreamStatus
    since: float | None
    anomaly: float | None
    heard_at: float | None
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
