"""The kinds of value that requests hold, each with an error that says what is expected."""

import math
from datetime import datetime
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    WithJsonSchema,
    with_config,
)
from pydantic_core import CoreSchema, core_schema

from stream_fmm.inputs import Label

LONGEST_NAME = 256
LARGEST_ID = 2**63 - 1

closed = with_config(ConfigDict(extra="forbid"))
"""Refuses an unknown field, as it is likely a misspelling."""

_Item = TypeVar("_Item")
Items = Annotated[list[_Item], Field(fail_fast=True)]
"""Stops at the first fault, so that a long list of them costs nothing."""

_TIME_FORMS = "give epoch seconds, or RFC 3339 text with an offset, such as 2026-03-01T14:02:00Z"
_TIME_SCHEMA: dict[str, Any] = {"anyOf": [{"type": "number"}, {"type": "string", "format": "date-time"}]}


def one_of(message: str, *choices: CoreSchema) -> GetPydanticSchema:
    """A union with one plain error in place of one for each choice."""
    union = core_schema.union_schema(
        list(choices), mode="left_to_right", custom_error_type="invalid", custom_error_message=message
    )
    return GetPydanticSchema(lambda source, handler: union)


def _from_rfc3339(text: str) -> float:
    moment = datetime.fromisoformat(text.upper())
    if moment.tzinfo is None:
        raise ValueError(_TIME_FORMS)
    return moment.timestamp()


def _from_query(text: Any) -> float:
    """A `+` that was not escaped arrives as a space."""
    try:
        seconds = float(text)
    except ValueError:
        date, _, offset = str(text).rpartition(" ")
        try:
            return _from_rfc3339(f"{date}+{offset}" if len(date) > len("2026-03-01") else text)
        except ValueError:
            raise ValueError(_TIME_FORMS) from None
    if math.isnan(seconds):
        raise ValueError(_TIME_FORMS)
    return seconds


def path_name(segment: str) -> str:
    """A model's or a stream's name, from its segment of the path as it was sent."""
    try:
        name = unquote(segment, errors="strict")
    except UnicodeDecodeError:
        raise ValueError("percent-encode the name as UTF-8") from None
    if not 0 < len(name) <= LONGEST_NAME:
        raise ValueError(f"a name has 1 to {LONGEST_NAME} characters")
    return name


_text_time = core_schema.no_info_after_validator_function(_from_rfc3339, core_schema.str_schema(strict=True))
_number = core_schema.float_schema(strict=True)

SampleTime = Annotated[float, one_of(_TIME_FORMS, _number, _text_time), WithJsonSchema(_TIME_SCHEMA)]
"""May be NaN or infinite: such a sample is counted as rejected, and does not spoil its request."""

Time = Annotated[
    float,
    one_of(_TIME_FORMS, core_schema.float_schema(strict=True, allow_inf_nan=False), _text_time),
    WithJsonSchema(_TIME_SCHEMA),
]
QueryTime = Annotated[float, BeforeValidator(_from_query), WithJsonSchema(_TIME_SCHEMA)]
Seconds = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
PathName = Annotated[str, AfterValidator(path_name)]

LabelValue = Annotated[
    Label,
    one_of(
        f"give text of 1 to {LONGEST_NAME} characters, a whole number or a boolean",
        core_schema.str_schema(strict=True, min_length=1, max_length=LONGEST_NAME),
        core_schema.bool_schema(strict=True),
        core_schema.int_schema(strict=True, ge=-LARGEST_ID, le=LARGEST_ID),
    ),
]

Feature = Annotated[
    float | tuple[float, float] | None,
    one_of(
        "give a number, a pair [low, high], or null for missing",
        _number,
        core_schema.none_schema(),
        core_schema.tuple_schema([_number, _number]),
        core_schema.no_info_after_validator_function(float, core_schema.bool_schema(strict=True)),
    ),
]
