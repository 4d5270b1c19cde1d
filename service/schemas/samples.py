"""The forms of samples."""

from typing import Annotated, NotRequired, TypedDict

import numpy as np
from pydantic import AfterValidator, Field, WithJsonSchema, WrapValidator
from pydantic_core import core_schema

from service.schemas.fields import Items, Name, SampleTime, closed, one_of

MOST_SENSORS_SENT = 4_096

_Value = Annotated[
    float | str | None,
    one_of(
        "give a number, the text of a state, or null",
        core_schema.nullable_schema(core_schema.float_schema(strict=True)),
        core_schema.str_schema(strict=True),
        core_schema.float_schema(),
    ),
    WithJsonSchema({"type": ["number", "string", "boolean", "null"]}),
]
_OR_ARRAY = WrapValidator(lambda column, check: column if type(column) is np.ndarray else check(column))
"""A column that was decoded as numbers needs no look at each."""


@closed
class ColumnsBody(TypedDict):
    """Values with a time `t` for each, or with the time `t0` of the first and the rest a period apart."""

    t: NotRequired[Annotated[Items[SampleTime | None], _OR_ARRAY]]
    t0: NotRequired[SampleTime]
    v: Annotated[Items[_Value], _OR_ARRAY]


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
    v: _Value


@closed
class SamplesBody(TypedDict, total=False):
    """Samples in columns, which is fastest, or in rows. `complete_until` says that none earlier will come."""

    sensors: Annotated[
        dict[Name, Annotated[ColumnsBody, AfterValidator(_check_columns)]],
        Field(max_length=MOST_SENSORS_SENT, fail_fast=True),
    ]
    samples: Items[SampleBody]
    complete_until: SampleTime | None
