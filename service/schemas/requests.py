"""The bodies that the server takes. An unknown field is refused, as it is likely a misspelling."""

from typing import Annotated, Any, NotRequired, TypedDict, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, with_config

from service.schemas.fields import LONGEST_NAME, Feature, LabelValue, Name, SampleTime, Seconds, Time

MOST_SENSORS = 512
MOST_SENSORS_SENT = 4_096
MOST_FEATURES_SENT = 4_096

_closed = with_config(ConfigDict(extra="forbid"))
_Item = TypeVar("_Item")

Items = Annotated[list[_Item], Field(fail_fast=True)]
"""Stops at the first fault, so that a long list of them costs nothing."""


@_closed
class SensorBody(TypedDict):
    """The seconds between a sensor's samples, and the unit that rules are shown in."""

    period: Seconds
    unit: NotRequired[Annotated[str, Field(max_length=LONGEST_NAME)] | None]


@_closed
class ModelBody(TypedDict, total=False):
    """`window` defaults to the slowest period and `hop` to `window`. All are in seconds."""

    sensors: Annotated[dict[Name, SensorBody], Field(max_length=MOST_SENSORS, fail_fast=True)]
    window: Seconds | None
    hop: Seconds | None
    max_wait: Seconds | None


@_closed
class ColumnsBody(TypedDict):
    """Values with a time `t` for each, or with the time `t0` of the first and the rest a period apart."""

    t: NotRequired[Items[SampleTime | None]]
    t0: NotRequired[SampleTime]
    v: Items[float | None]


def _check_columns(columns: ColumnsBody) -> ColumnsBody:
    if ("t" in columns) == ("t0" in columns):
        raise ValueError("give either `t`, with a time for each value, or `t0`, the time of the first")
    if "t" in columns and len(columns["t"]) != len(columns["v"]):
        raise ValueError(
            f"`t` has {len(columns['t'])} times and `v` {len(columns['v'])} values: make them equal"
        )
    return columns


@_closed
class SampleBody(TypedDict):
    """One sample."""

    sensor: Name
    t: SampleTime | None
    v: float | None


@_closed
class SamplesBody(TypedDict, total=False):
    """Samples in columns, which is fastest, or in rows. `complete_until` says that none earlier will come."""

    sensors: Annotated[
        dict[Name, Annotated[ColumnsBody, AfterValidator(_check_columns)]],
        Field(max_length=MOST_SENSORS_SENT, fail_fast=True),
    ]
    samples: Items[SampleBody]
    complete_until: SampleTime | None


@_closed
class LabelBody(TypedDict):
    """A range may reach into the future. With no `end` it stays open until a later label ends it."""

    start: Time
    end: NotRequired[Time | None]
    label: LabelValue


@_closed
class LabelChangeBody(TypedDict, total=False):
    """The fields to change. An `end` of null opens the label."""

    start: Time
    end: Time | None
    label: LabelValue


def _check_intervals(row: dict[str, Any]) -> dict[str, Any]:
    if tuple in map(type, row.values()):
        for name, value in row.items():
            if isinstance(value, tuple) and value[0] > value[1]:
                raise ValueError(f"the interval of {name!r} is reversed: give [low, high]")
    return row


_Row = Annotated[
    dict[Name, Feature],
    Field(max_length=MOST_FEATURES_SENT, fail_fast=True),
    AfterValidator(_check_intervals),
]


@_closed
class LearnBody(TypedDict):
    """A row of features and its class. A pair is an interval; null, NaN and infinity are missing."""

    x: _Row
    y: LabelValue


@_closed
class PredictBody(TypedDict):
    """A row of features. `y` is ignored, so that the same rows can be predicted and then learned."""

    x: _Row
    y: NotRequired[LabelValue | None]
