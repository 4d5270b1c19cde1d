"""A suggestion: a plain dictionary, ready for JSON."""

from typing import Literal, TypedDict

from stream_fmm.inputs import Label

type SuggestionKind = Literal["unknown", "contradicted", "no_baseline", "undecided"]


class Place(TypedDict):
    """A range of time on one stream."""

    stream: str
    start: float
    end: float


class Suggestion(Place):
    """A range that is worth a label, with the `label` that it seems to need, if any.

    `similar` has the other stretches of an `unknown` group, whose `windows` all count, or the ranges that speak
    against the `contradicted` label `label_id`.
    """

    kind: SuggestionKind
    windows: int
    reason: str
    label: Label | None
    label_id: int | None
    sensors: list[str]
    similar: list[Place]


class SuggestionList(TypedDict):
    """The ranges most worth labelling, best first."""

    suggestions: list[Suggestion]
