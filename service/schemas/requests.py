"""The bodies that the server takes. An unknown field is refused, as it is likely a misspelling."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from service.schemas.fields import LONGEST_NAME, LabelValue, Name, Seconds, Time, closed

MOST_SENSORS = 512


@closed
class SensorBody(TypedDict):
    """The seconds between a sensor's samples, and the unit that rules are shown in."""

    period: Seconds
    unit: NotRequired[Annotated[str, Field(max_length=LONGEST_NAME)] | None]


@closed
class ModelBody(TypedDict, total=False):
    """`window` defaults to the slowest period and `hop` to `window`. All are in seconds."""

    sensors: Annotated[dict[Name, SensorBody], Field(max_length=MOST_SENSORS, fail_fast=True)]
    window: Seconds | None
    hop: Seconds | None
    max_wait: Seconds | None


@closed
class LabelBody(TypedDict):
    """A range may reach into the future. With no `end` it stays open until a later label ends it."""

    start: Time
    end: NotRequired[Time | None]
    label: LabelValue


@closed
class LabelChangeBody(TypedDict, total=False):
    """The fields to change. An `end` of null opens the label."""

    start: Time
    end: Time | None
    label: LabelValue
