"""What people say about an alarm."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from service.schemas.fields import LabelValue, closed
from service.schemas.requests import Note

_LONGEST_SHELF_SECONDS = 366 * 86_400


@closed
class AckBody(TypedDict, total=False):
    """An `acknowledged` of false takes an acknowledgement back."""

    acknowledged: Annotated[bool, Field(strict=True)]
    note: Note


@closed
class ShelveBody(TypedDict):
    """How long the alarm stays silent. 0 takes it off the shelf."""

    seconds: Annotated[float, Field(strict=True, ge=0, le=_LONGEST_SHELF_SECONDS)]
    note: NotRequired[Note]


@closed
class AlarmLabelBody(TypedDict, total=False):
    """What it really was. With no `label`, the alarm's own is confirmed."""

    label: LabelValue | None
    note: Note
