"""Live predictions and alarms, and the state of the line to the MQTT broker."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from service.inputs.http.call import ModelName, ThisCall
from service.messages.errors import Unavailable
from service.messages.plant import GetCursor
from service.outputs.events import Feeds
from service.outputs.reports import MqttStatus
from service.schemas.fields import LARGEST_ID

router = APIRouter(prefix="/v1", tags=["events"])

_EVENT_STREAM = "text/event-stream"
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_DESCRIPTION = {
    "content": {_EVENT_STREAM: {"example": 'event: alarm\nid: 7\ndata: {"id": 7, "kind": "state"}\n\n'}}
}


@router.get("/mqtt")
async def get_mqtt(call: ThisCall) -> MqttStatus:
    """Whether the broker is connected, what became of its messages, and the newest bad ones."""
    return call.front.reports.mqtt.status()


@router.get("/models/{model}/events", response_class=StreamingResponse, responses={200: _DESCRIPTION})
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
    cursor = await front.owner.call(model, GetCursor())
    if front.feeds.listeners >= front.settings.max_listeners:
        raise Unavailable(
            f"the limit of {front.settings.max_listeners} listeners is reached: try again later"
        )
    seen = after if last_event_id is None else last_event_id
    if seen is not None:
        cursor = cursor._replace(alarm=min(seen, cursor.alarm))
    return _Listening(front.feeds, front.feeds.follow(model, cursor, stream, predictions))


class _Listening(StreamingResponse):
    """Counts as a listener for as long as it is being sent."""

    def __init__(self, feeds: Feeds, events: AsyncIterator[bytes]) -> None:
        super().__init__(events, headers=_HEADERS, media_type=_EVENT_STREAM)
        self._feeds = feeds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._feeds.listeners += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._feeds.listeners -= 1
