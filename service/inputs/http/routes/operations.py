"""Routes for whoever runs the server."""

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse, Response

from service.inputs.http.call import ThisCall
from stream_fmm.replies import Health

router = APIRouter(tags=["operations"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def health(call: ThisCall) -> Health:
    """200 once the models are recovered, and 503 while the store cannot be written."""
    await call.front.owner.check()
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
async def prometheus(call: ThisCall) -> Response:
    """Requests, samples, windows, alarms and each model's size, for Prometheus."""
    front = call.front
    return Response(front.traffic.render(await front.owner.models()), media_type=CONTENT_TYPE_LATEST)
