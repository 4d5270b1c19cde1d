"""The JSON forms of rows of features."""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import AfterValidator, Field

from service.schemas.fields import Feature, LabelValue, Name, closed

MOST_FEATURES_SENT = 4_096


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


@closed
class LearnBody(TypedDict):
    """A row of features and its class. A pair is an interval; null, NaN and infinity are missing."""

    x: _Row
    y: LabelValue


@closed
class PredictBody(TypedDict):
    """A row of features. `y` is ignored, so that the same rows can be predicted and then learned."""

    x: _Row
    y: NotRequired[LabelValue | None]
