"""Labels: ranges of a stream's time that teach the model."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, StreamName, ThisCall
from service.inputs.http.openapi import json_body
from service.inputs.http.pages import FILES, FormatQuery, page_response
from service.inputs.http.routes.streams import LARGEST_PAGE, PageSize, earliest, latest
from service.messages import commands
from service.schemas.fields import LARGEST_ID, PathName, QueryTime
from service.schemas.requests import ClassBody, LabelBody, LabelChangeBody
from stream_fmm.replies import LabelPage, LabelReply, ModelSummary

router = APIRouter(prefix="/v1/models/{model}", tags=["labels"])

_LABELS = "/streams/{stream}/labels"
_LabelId = Annotated[int, Path(examples=[1])]
_LABEL_BODY = json_body(
    LabelBody,
    closed={"start": 0, "end": 60, "label": "leak"},
    open_ended={"start": "2026-03-01T14:02:00+01:00", "label": "normal"},
)

_parse_label = Parser(LabelBody)
_parse_change = Parser(LabelChangeBody)
_parse_class = Parser(ClassBody)


@router.post(_LABELS, response_model=LabelReply, openapi_extra=_LABEL_BODY)
async def post_label(call: ThisCall, model: ModelName, stream: StreamName, wait: bool = True) -> Response:
    """Learn the windows wholly inside a range: the stored ones now, and later ones as they close.

    Unless `wait` is false, the next request is answered by the new model.
    """
    body = await call.parse(_parse_label)
    command = commands.AddLabel(stream, body["start"], body.get("end"), body["label"], body.get("note"), wait)
    return await call.answer(model, command)


async def _filters(
    label: str | None = None,
    deleted: Literal["false", "true", "any"] = "false",
    start: QueryTime | None = None,
    end: QueryTime | None = None,
    order: Literal["oldest", "newest"] = "oldest",
    after: Annotated[int | None, Query(ge=0, le=LARGEST_ID)] = None,
    limit: PageSize = LARGEST_PAGE,
    format: FormatQuery = "json",
) -> commands.ListLabels:
    gone, times = None if deleted == "any" else deleted == "true", (earliest(start), latest(end))
    return commands.ListLabels(None, False, label, gone, *times, order == "newest", after, limit, format)


_Filters = Annotated[commands.ListLabels, Depends(_filters)]


@router.get("/labels", response_model=LabelPage, responses=FILES)
async def list_all_labels(
    call: ThisCall, model: ModelName, query: _Filters, stream: str | None = None
) -> Response:
    """The labels of all streams, deleted streams too. `deleted` asks for the labels that can be restored."""
    query.stream = stream
    return page_response(await call.front.owner.call(model, query), query.format, "labels")


@router.get(_LABELS, response_model=LabelPage, responses=FILES)
async def list_labels(call: ThisCall, model: ModelName, stream: StreamName, query: _Filters) -> Response:
    """The stream's labels that touch a range."""
    query.living = True
    return await list_all_labels(call, model, query, stream)


@router.patch(
    _LABELS + "/{id}",
    response_model=LabelReply,
    openapi_extra=json_body(LabelChangeBody, rename={"label": "wear"}),
)
async def change_label(call: ThisCall, model: ModelName, stream: StreamName, id: _LabelId) -> Response:
    """The label keeps its place in the order."""
    return await call.answer(model, commands.ChangeLabel(stream, id, dict(await call.parse(_parse_change))))


@router.delete(_LABELS + "/{id}", response_model=LabelReply)
async def delete_label(call: ThisCall, model: ModelName, stream: StreamName, id: _LabelId) -> Response:
    """The model becomes what it would be had the label never been sent."""
    return await call.answer(model, commands.ChangeLabel(stream, id, {"deleted": True}))


@router.post(_LABELS + "/{id}/restore", response_model=LabelReply)
async def restore_label(call: ThisCall, model: ModelName, stream: StreamName, id: _LabelId) -> Response:
    """Bring a deleted label back, in its old place in the order."""
    return await call.answer(model, commands.ChangeLabel(stream, id, {"deleted": False}))


@router.patch(
    "/classes/{name}",
    response_model=ModelSummary,
    openapi_extra=json_body(ClassBody, rename={"name": "leak"}),
)
async def rename_class(
    call: ThisCall, model: ModelName, name: Annotated[PathName, Path(examples=["drip"])]
) -> Response:
    """Rename a class, or merge it into another. Its labels, scores and alarms follow."""
    return await call.answer(model, commands.RenameClass(name, (await call.parse(_parse_class))["name"]))
