"""Streams: their state, samples and predictions."""

import math
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, StreamName, ThisCall
from service.inputs.http.pages import FILES, FormatQuery, page_response
from service.messages import commands
from service.schemas.fields import QueryTime
from stream_fmm.replies import (
    PredictionPage,
    SamplePage,
    StreamPage,
    StreamSummary,
    Timeline,
    WindowExplanation,
)

router = APIRouter(prefix="/v1/models/{model}/streams", tags=["streams"])

LARGEST_PAGE = 100_000
LARGEST_FILE = 1_000_000
PageSize = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]


@router.get("", response_model=StreamPage)
async def list_streams(
    call: ThisCall, model: ModelName, after: str | None = None, limit: PageSize = LARGEST_PAGE
) -> Response:
    """Each stream's state, and its sensors' health."""
    return await call.answer(model, commands.ListStreams(after, limit))


@router.get("/{stream}", response_model=StreamSummary)
async def get_stream(call: ThisCall, model: ModelName, stream: StreamName) -> Response:
    return await call.answer(model, commands.GetStream(stream))


@router.delete("/{stream}", response_model=StreamSummary)
async def delete_stream(call: ThisCall, model: ModelName, stream: StreamName) -> Response:
    """Delete the stream. Its labels stay in force, and can still be changed under its name."""
    return await call.answer(model, commands.DeleteStream(stream))


@router.get("/{stream}/predictions", response_model=PredictionPage, responses=FILES)
async def list_predictions(
    call: ThisCall,
    model: ModelName,
    stream: StreamName,
    start: QueryTime | None = None,
    end: QueryTime | None = None,
    after: QueryTime | None = None,
    limit: PageSize | None = None,
    format: FormatQuery = "json",
) -> Response:
    """The predictions that were made for the windows wholly inside a range: by default 10,000, or a file's worth."""
    limit = limit or (10_000 if format == "json" else LARGEST_FILE)
    command = commands.ListPredictions(stream, earliest(start), latest(end), earliest(after), limit, format)
    return page_response(await call.front.owner.call(model, command), format, "predictions")


@router.get("/{stream}/samples", response_model=SamplePage, responses=FILES)
async def list_samples(
    call: ThisCall,
    model: ModelName,
    stream: StreamName,
    start: QueryTime | None = None,
    end: QueryTime | None = None,
    after: QueryTime | None = None,
    sensor: Annotated[list[str] | None, Query()] = None,
    limit: Annotated[int, Query(ge=1, le=LARGEST_FILE)] = LARGEST_FILE,
    format: FormatQuery = "json",
) -> Response:
    """The raw samples that are kept, from `start` up to but not including `end`."""
    times = (earliest(start), latest(end), earliest(after))
    command = commands.ListSamples(stream, *times, limit, format, sensor or [])
    return page_response(await call.front.owner.call(model, command), format, "samples")


@router.get("/{stream}/timeline", response_model=Timeline)
async def get_timeline(
    call: ThisCall,
    model: ModelName,
    stream: StreamName,
    start: QueryTime | None = None,
    end: QueryTime | None = None,
    points: Annotated[int, Query(ge=1, le=10_000)] = 600,
) -> Response:
    """Each sensor's band and the predictions, for windows that end in a range, or else the newest."""
    return await call.answer(model, commands.GetTimeline(stream, start, latest(end), points))


@router.get("/{stream}/explanation", response_model=WindowExplanation)
async def explain_window(call: ThisCall, model: ModelName, stream: StreamName, end: QueryTime) -> Response:
    """The rule that answered the stored window that ends at a time, and how today's model sees it."""
    return await call.answer(model, commands.ExplainWindow(stream, end))


def earliest(time: float | None) -> float:
    return -math.inf if time is None else time


def latest(time: float | None) -> float:
    return math.inf if time is None else time
