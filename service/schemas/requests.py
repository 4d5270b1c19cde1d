"""The bodies that the server takes. An unknown field is refused, as it is likely a misspelling."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Field, WrapValidator

from service.schemas.fields import LONGEST_NAME, LabelValue, Name, Seconds, Time, closed
from stream_fmm.inputs import MAX_CLASSES
from stream_fmm.sensors import MAX_SENSORS, MAX_STATES, Kind

Note = Annotated[str, Field(max_length=4_096)] | None


@closed
class SensorBody(TypedDict, total=False):
    """The seconds between a sensor's samples, which `held` and `state` need not have, and the unit of its rules."""

    period: Seconds | None
    unit: Annotated[str, Field(max_length=LONGEST_NAME)] | None
    kind: Kind
    states: Annotated[list[Name], Field(max_length=MAX_STATES)]


type _Sensors = Annotated[dict[Name, SensorBody], Field(max_length=MAX_SENSORS, fail_fast=True)]


def _or_auto(sensors: Any, check: Any) -> Any:
    """Unlike a union, it gives errors about the form that was sent."""
    return sensors if sensors == "auto" else check(sensors)


@closed
class ModelBody(TypedDict, total=False):
    """What is left out stays as it is. `window` defaults to the slowest period and `hop` to `window`, in seconds.

    With `auto`, sensors that are not listed are taken from the samples. `normal` has the healthy classes, and
    `false_alarms` is the share of healthy windows that may be flagged.
    """

    sensors: Annotated[_Sensors, WrapValidator(_or_auto, json_schema_input_type=_Sensors | Literal["auto"])]
    auto: bool
    window: Seconds | None
    hop: Seconds | None
    max_wait: Seconds | None
    normal: Annotated[list[LabelValue], Field(max_length=MAX_CLASSES)]
    false_alarms: Annotated[float, Field(strict=True, gt=0, le=0.5)]


@closed
class LabelBody(TypedDict):
    """A range may reach into the future. With no `end` it stays open until a later open label ends it."""

    start: Time
    end: NotRequired[Time | None]
    label: LabelValue
    note: NotRequired[Note]


@closed
class LabelChangeBody(TypedDict, total=False):
    """The fields to change. An `end` of null opens the label."""

    start: Time
    end: Time | None
    label: LabelValue
    note: Note


@closed
class ClassBody(TypedDict):
    """The new name. If a class has it already, the two merge."""

    name: LabelValue
