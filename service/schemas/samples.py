"""The JSON forms of samples."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import AfterValidator, Field

from service.schemas.fields import Items, Name, SampleTime, closed

MOST_SENSORS_SENT = 4_096


@closed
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


@closed
class SampleBody(TypedDict):
    """One sample."""

    sensor: Name
    t: SampleTime | None
    v: float | None


@closed
class SamplesBody(TypedDict, total=False):
    """Samples in columns, which is fastest, or in rows. `complete_until` says that none earlier will come."""

    sensors: Annotated[
        dict[Name, Annotated[ColumnsBody, AfterValidator(_check_columns)]],
        Field(max_length=MOST_SENSORS_SENT, fail_fast=True),
    ]
    samples: Items[SampleBody]
    complete_until: SampleTime | None
