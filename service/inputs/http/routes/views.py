"""What the dashboard asks beyond the plain lists: the fleet, a baseline, a spectrum, and another budget."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, StreamName, ThisCall
from service.messages import views
from service.schemas.fields import LARGEST_ID, QueryTime
from stream_fmm.alarms import StreamStatus
from stream_fmm.health.report import BaselineReport

router = APIRouter(prefix="/v1/models/{model}")


@router.get("/fleet", response_model=views.FleetPage, tags=["streams"])
async def list_fleet(
    call: ThisCall,
    model: ModelName,
    search: Annotated[str, Query(description="Part of the name, in any case.")] = "",
    status: StreamStatus | Literal["alarm"] | None = None,
    label: str | None = None,
    sort: views.FleetOrder = "status",
    reverse: bool = False,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 50,
) -> Response:
    """Counts by status and class, and a page of streams: the worst, newest or highest first."""
    return await call.answer(model, views.ListFleet(search, status, label, sort, reverse, offset, limit))


@router.get("/streams/{stream}/baseline", response_model=BaselineReport, tags=["streams"])
async def get_baseline(call: ThisCall, model: ModelName, stream: StreamName) -> Response:
    """Where the stream's baseline comes from, and the usual range of each sensor's mean over a window."""
    return await call.answer(model, views.GetBaseline(stream))


@router.get("/streams/{stream}/spectrum", response_model=views.Spectrum, tags=["streams"])
async def get_spectrum(
    call: ThisCall, model: ModelName, stream: StreamName, sensor: str, start: QueryTime, end: QueryTime
) -> Response:
    """The spectrum of one sensor's kept samples. Of a range of over a million, it takes the middle million."""
    return await call.answer(model, views.GetSpectrum(stream, sensor, start, end))


@router.get("/budget", response_model=views.BudgetTrial, tags=["models"])
async def try_budget(
    call: ThisCall, model: ModelName, false_alarms: Annotated[float, Query(gt=0, le=0.5)]
) -> Response:
    """What another `false_alarms` would have flagged among the newest windows. It changes nothing."""
    return await call.answer(model, views.TryBudget(false_alarms))
