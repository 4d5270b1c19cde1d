"""Alarms, stored and live, and live predictions."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from service.inputs.http.call import Front, ModelName, ThisCall
from service.inputs.http.routes.streams import PageSize
from service.messages import commands
from service.messages.errors import NotFound, Unavailable
from service.schemas.fields import LARGEST_ID
from stream_fmm.replies import AlarmList

router = APIRouter(prefix="/v1/models/{model}", tags=["events"])

_POLL_SECONDS = 0.1
_POLLS_BETWEEN_PINGS = 100
_EVENT_STREAM = "text/event-stream"
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_DESCRIPTION = {
    "content": {_EVENT_STREAM: {"example": 'event: alarm\nid: 7\ndata: {"id": 7, "kind": "state"}\n\n'}}
}


@router.get("/alarms", response_model=AlarmList)
async def list_alarms(
    call: ThisCall, model: ModelName, stream: str | None = None, limit: PageSize = 100
) -> Response:
    return await call.answer(model, commands.ListAlarms(stream, limit))


@router.get("/events", response_class=StreamingResponse, responses={200: _DESCRIPTION})
async def listen(
    call: ThisCall,
    model: ModelName,
    stream: str | None = None,
    predictions: bool = True,
    after: Annotated[int | None, Query(ge=0, le=LARGEST_ID)] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST_ID)] = None,
) -> Response:
    """Server-sent `prediction` and `alarm` events. Alarms since `Last-Event-ID` or `after` come first."""
    front = call.front
    if front.listeners >= front.settings.max_listeners:
        raise Unavailable(
            f"the limit of {front.settings.max_listeners} listeners is reached: try again later"
        )
    cursor = await front.owner.call(model, commands.GetCursor())
    seen = after if last_event_id is None else last_event_id
    if seen is not None:
        cursor = cursor._replace(alarm=min(seen, cursor.alarm))
    events = _follow(front, model, commands.ReadEvents(cursor, stream, predictions))
    return _Listening(front, events)


class _Listening(StreamingResponse):
    """Counts as a listener for as long as it is being sent."""

    def __init__(self, front: Front, events: AsyncIterator[bytes]) -> None:
        super().__init__(events, headers=_HEADERS, media_type=_EVENT_STREAM)
        self._front = front

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._front.listeners += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._front.listeners -= 1


async def _follow(front: Front, model: str, command: commands.ReadEvents) -> AsyncIterator[bytes]:
    """The first id lets a listener resume even if it leaves before any alarm."""
    yield b"retry: 1000\nid: %d\n\n" % command.cursor.alarm
    idle = 0
    while not front.closing.is_set():
        try:
            events = await front.owner.call(model, command)
        except NotFound:
            return
        except Unavailable:
            events = commands.Events([], [], command.cursor, more=False)
        command.cursor = events.cursor
        parts = [b"event: prediction\ndata: %b\n\n" % prediction for prediction in events.predictions]
        parts += [b"event: alarm\nid: %d\ndata: %b\n\n" % alarm for alarm in events.alarms]
        idle = 0 if parts else idle + 1
        if idle % _POLLS_BETWEEN_PINGS == 0:
            yield b"".join(parts) or b": still here\n\n"
        if not events.more:
            await asyncio.sleep(_POLL_SECONDS)
