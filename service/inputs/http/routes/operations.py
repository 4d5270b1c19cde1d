"""Routes for whoever runs the server."""

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse, Response

from service.inputs.http.call import ThisCall
from service.messages.plant import GetFleet
from service.outputs.prometheus import Models, Plant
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
    """Requests, samples, alarms, each model's size and each stream's status, for Prometheus."""
    front, most = call.front, call.front.settings.metrics_streams
    plant = Plant(await front.owner.survey(GetFleet(most)), front.reports, most)
    text = front.traffic.render(Models(await front.owner.models()), plant)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
