"""Alarms, and what people do about them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, StreamName, ThisCall
from service.inputs.http.openapi import json_body
from service.inputs.http.pages import FILES, FormatQuery, page_response
from service.inputs.http.routes.streams import PageSize
from service.messages import plant
from service.schemas.alarms import AckBody, AlarmLabelBody, ShelveBody
from service.schemas.fields import LARGEST_ID, QueryTime
from stream_fmm.alarms import Alarm, AlarmKind, AlarmList, Severity

router = APIRouter(prefix="/v1/models/{model}", tags=["alarms"])

AlarmId = Annotated[int, Path(ge=0, le=LARGEST_ID, examples=[1])]

_ACK_BODY = json_body(AckBody, required=False, noted={"note": "on my way"})
_SHELVE_BODY = json_body(ShelveBody, an_hour={"seconds": 3_600})
_LABEL_BODY = json_body(AlarmLabelBody, required=False, correct={"label": "leak"}, confirm={})

_parse_ack, _parse_shelve, _parse_label = Parser(AckBody), Parser(ShelveBody), Parser(AlarmLabelBody)


@router.get("/alarms", response_model=AlarmList, responses=FILES)
async def list_alarms(
    call: ThisCall,
    model: ModelName,
    stream: str | None = None,
    kind: AlarmKind | None = None,
    severity: Severity | None = None,
    active: bool | None = None,
    pending: Annotated[bool | None, Query(description="Neither acknowledged nor shelved.")] = None,
    start: QueryTime | None = None,
    end: QueryTime | None = None,
    order: Literal["newest", "severity"] = "newest",
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: PageSize = 100,
    format: FormatQuery = "json",
) -> Response:
    """The alarms that meet every filter. `start` and `end` choose those that overlap a range."""
    query = plant.ListAlarms(
        stream, kind, severity, active, pending, start, end, order, offset, limit, format
    )
    return page_response(await call.front.owner.call(model, query), format, "alarms")


@router.get("/alarms/{id}", response_model=Alarm)
async def get_alarm(call: ThisCall, model: ModelName, id: AlarmId) -> Response:
    return await call.answer(model, plant.GetAlarm(id))


@router.post("/alarms/{id}/ack", response_model=Alarm, openapi_extra=_ACK_BODY)
async def acknowledge_alarm(call: ThisCall, model: ModelName, id: AlarmId) -> Response:
    """Say that a person has seen it. It stays active for as long as its cause lasts."""
    body = await call.parse(_parse_ack) if call.body else {}
    return await call.answer(
        model, plant.AcknowledgeAlarm(id, body.get("acknowledged", True), body.get("note"))
    )


@router.post("/alarms/{id}/shelve", response_model=Alarm, openapi_extra=_SHELVE_BODY)
async def shelve_alarm(call: ThisCall, model: ModelName, id: AlarmId) -> Response:
    """Silence it for a time, and with it any return of the same trouble on that device."""
    body = await call.parse(_parse_shelve)
    return await call.answer(model, plant.ShelveAlarm(id, body["seconds"], body.get("note")))


@router.post("/alarms/{id}/label", response_model=Alarm, openapi_extra=_LABEL_BODY)
async def label_alarm(call: ThisCall, model: ModelName, id: AlarmId) -> Response:
    """Label the time that the alarm covers, and acknowledge it."""
    body = await call.parse(_parse_label) if call.body else {}
    return await call.answer(model, plant.LabelAlarm(id, body.get("label"), body.get("note")))


@router.post("/streams/{stream}/pause", status_code=204)
async def pause_stream(call: ThisCall, model: ModelName, stream: StreamName) -> None:
    """Say that the device is meant to be quiet. It cannot go offline until it has reported again."""
    await call.ask(model, plant.PauseStream(stream))
