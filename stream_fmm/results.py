"""What a model says: plain dictionaries, ready for JSON."""

from typing import Literal, NotRequired, TypedDict

from stream_fmm.inputs import Label

type Status = Literal["learning", "normal", "fault", "unknown"]


class Condition(TypedDict):
    """The range in which one feature must lie, ends included, in the sensor's unit. None is no bound."""

    feature: str
    sensor: str
    unit: str | None
    low: float | None
    high: float | None


class Rule(TypedDict):
    """One hyperbox, on the sensors that tell most about it. Ids are never reused."""

    id: int
    label: Label | None
    support: int
    confidence_factor: float
    precision: float
    coverage: float
    conditions: list[Condition]
    text: str


class Driver(Condition):
    """A feature that drove an answer: its value, beside the rule's range and the usual class's."""

    value: float
    share: float
    usual_label: Label | None
    usual_low: float | None
    usual_high: float | None
    text: str


class Explanation(TypedDict):
    """Why an input got its answer. The runner-up is the strongest rule of the second class."""

    label: Label | None
    confidence: float
    novel: bool
    rule: Rule | None
    membership: float
    runner_up: Rule | None
    runner_up_membership: float
    drivers: list[Driver]
    missing: list[str]
    text: str


class RareAlert(TypedDict):
    """The detector assigned an input to a minority class."""

    label: Label
    share: float


class Prediction(TypedDict):
    """The answer for one row or window."""

    label: Label | None
    confidence: float
    probabilities: dict[Label, float]
    novel: bool
    rule: int | None
    rare: RareAlert | None
    anomaly: NotRequired[float | None]
    status: NotRequired[Status]
    sensors: NotRequired[list[str]]
    explanation: NotRequired[Explanation]


class ClassBalance(TypedDict):
    """One class in the detector's report. Recall is test-then-train, and None before any test."""

    label: Label
    count: int
    share: float
    recent_count: int
    recent_share: float
    minority: bool
    recall: float | None


class ImbalanceReport(TypedDict):
    """The balance of the classes. A ratio is the commonest class's count over the rarest's."""

    total: int
    imbalance_ratio: float | None
    recent_imbalance_ratio: float | None
    minority_classes: list[Label]
    classes: list[ClassBalance]
