"""Labels: ranges of a stream's time that teach the model."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, StreamName, ThisCall
from service.inputs.http.openapi import json_body
from service.inputs.http.routes.streams import LARGEST_PAGE, PageSize, earliest, latest
from service.messages import commands
from service.schemas.fields import LARGEST_ID, QueryTime
from service.schemas.requests import LabelBody, LabelChangeBody
from stream_fmm.replies import LabelPage, LabelReply

router = APIRouter(prefix="/v1/models/{model}/streams/{stream}/labels", tags=["labels"])

_LabelId = Annotated[int, Path(examples=[1])]
_LABEL_BODY = json_body(
    LabelBody,
    closed={"start": 0, "end": 60, "label": "leak"},
    open_ended={"start": "2026-03-01T14:02:00+01:00", "label": "normal"},
)

_parse_label = Parser(LabelBody)
_parse_change = Parser(LabelChangeBody)


@router.post("", response_model=LabelReply, openapi_extra=_LABEL_BODY)
async def post_label(call: ThisCall, model: ModelName, stream: StreamName) -> Response:
    """Learn the windows wholly inside a range: the stored ones now, and later ones as they close."""
    body = await call.parse(_parse_label)
    return await call.answer(model, commands.AddLabel(stream, body["start"], body.get("end"), body["label"]))


@router.get("", response_model=LabelPage)
async def list_labels(
    call: ThisCall,
    model: ModelName,
    stream: StreamName,
    start: QueryTime | None = None,
    end: QueryTime | None = None,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: PageSize = LARGEST_PAGE,
) -> Response:
    """The labels that touch a range."""
    return await call.answer(model, commands.ListLabels(stream, earliest(start), latest(end), after, limit))


@router.patch(
    "/{id}", response_model=LabelReply, openapi_extra=json_body(LabelChangeBody, rename={"label": "wear"})
)
async def change_label(call: ThisCall, model: ModelName, stream: StreamName, id: _LabelId) -> Response:
    """Unlearn the windows whose label changes, and learn them with the new one."""
    return await call.answer(model, commands.ChangeLabel(stream, id, dict(await call.parse(_parse_change))))


@router.delete("/{id}", response_model=LabelReply)
async def delete_label(call: ThisCall, model: ModelName, stream: StreamName, id: _LabelId) -> Response:
    """Unlearn its windows. Those that an earlier label holds are learned with that one again."""
    return await call.answer(model, commands.DeleteLabel(stream, id))
