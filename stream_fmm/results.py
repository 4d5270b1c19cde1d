"""What a model says: plain dictionaries, ready for JSON."""

from typing import Literal, NotRequired, TypedDict

from stream_fmm.inputs import Label

type Status = Literal["learning", "normal", "fault", "unknown"]


class Condition(TypedDict):
    """The range in which one feature must lie, ends included, in the sensor's unit. None is no bound.

    With a `baseline`, the bounds move with each device's baseline, and are given here for that one.
    """

    feature: str
    sensor: str
    unit: str | None
    low: float | None
    high: float | None
    baseline: float | None


class Rule(TypedDict):
    """A hyperbox on a few features. An id stands for one class and one set of conditions.

    `support` counts the examples that meet it, and `hit_rate` is the share of the labelled ones that are labelled
    with its class. `precision` is the share of test rows that meet it which the model gives its class, and
    `coverage` the share of the test rows given its class that meet it.
    """

    id: int
    label: Label | None
    support: int
    precision: float
    coverage: float
    hit_rate: float
    confidence_factor: float
    conditions: list[Condition]
    text: str


class Driver(Condition):
    """A feature that drove an answer: its value, beside the rule's bounds, if any, and the usual class's range."""

    value: float
    share: float
    usual_label: Label | None
    usual_low: float | None
    usual_high: float | None
    text: str


class Explanation(TypedDict):
    """Why an input got its answer. `rule` is one that it meets, and None if it meets none of its class's.

    The memberships are those in the class and in the second class. `runner_up` is that class's nearest rule.
    `held_back` is the fault that would have been named but for the false-alarm budget.
    """

    label: Label | None
    confidence: float
    novel: bool
    rule: Rule | None
    membership: float
    runner_up: Rule | None
    runner_up_label: Label | None
    runner_up_membership: float
    held_back: Label | None
    drivers: list[Driver]
    missing: list[str]
    text: str


class RareAlert(TypedDict):
    """A minority class, and its share of the examples. If it is not the label, the label missed it."""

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
    """One class in the imbalance report.

    `alerts` counts the rare-class alerts that named it, as they were issued, on inputs that were labelled later.
    `precision` and `recall` are theirs, and None before any test. `caught` counts the true ones that the label missed.
    """

    label: Label
    count: int
    share: float
    recent_count: int
    recent_share: float
    minority: bool
    alerts: int
    precision: float | None
    recall: float | None
    caught: int


class Confusion(TypedDict):
    """The share of one class's inputs that were answered as another."""

    label: Label
    taken_for: Label
    share: float


class ImbalanceReport(TypedDict):
    """The balance of the classes. A ratio is the commonest class's count over the rarest's."""

    total: int
    imbalance_ratio: float | None
    recent_imbalance_ratio: float | None
    minority_classes: list[Label]
    needs_examples: list[Label]
    confused: list[Confusion]
    classes: list[ClassBalance]
