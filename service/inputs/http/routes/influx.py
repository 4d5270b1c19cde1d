"""The part of InfluxDB's API that writers use, in its versions 1, 2 and 3.

The statuses suit Telegraf, which repeats a batch on a 5xx, halves it on 413, and drops it on 400, 404 and 422.
"""

import json
import logging
import time
from importlib.metadata import version
from typing import Annotated

from fastapi import Query
from pydantic_core import from_json
from starlette.responses import JSONResponse, Response

from service.inputs.http.call import Call, ThisCall
from service.inputs.http.lean import lean_router
from service.inputs.http.openapi import raw_body
from service.messages import commands
from service.messages.errors import Refusal, TooLarge, Unreadable
from service.messages.samples import Samples
from service.schemas.fields import LONGEST_NAME
from stream_fmm import lineprotocol
from stream_fmm.errors import SplitError
from stream_fmm.replies import WriteReport

router = lean_router("", "InfluxDB")

_log = logging.getLogger(__name__)

_BODY = raw_body("text/plain", schema={"type": "string"}, example="pump,stream=pump\\ 8 flow=8.1 1772373720")
_LONGEST_MESSAGE = 500
_SECONDS_BETWEEN_WARNINGS = 10
_HEALTH = {
    "name": "stream-fmm",
    "message": "ready for writes",
    "status": "pass",
    "version": version("stream-fmm"),
}
_Model = Annotated[str, Query(description="The model's name.", examples=["pumps"])]
_Precision = Annotated[str, Query(description="`ns`, `us`, `ms` or `s`. By default a stamp's size tells.")]
_Text = Annotated[str | None, Query(max_length=LONGEST_NAME)]

_next_warning = 0.0


@router.post("/api/v2/write", status_code=204, openapi_extra=_BODY)
async def write(
    call: ThisCall,
    bucket: _Model,
    precision: _Precision = "auto",
    stream_tag: _Text = None,
    sensor: _Text = None,
) -> Response:
    """Add samples as line protocol. Bad lines are left out, and the `X-Samples-*` headers count them."""
    return await _write(call, bucket, precision, stream_tag, sensor, accept_partial=True)


@router.post("/write", status_code=204, openapi_extra=_BODY, name="write_v1")
@router.post("/api/v3/write_lp", status_code=204, openapi_extra=_BODY, name="write_v3")
async def write_to_database(
    call: ThisCall,
    db: _Model,
    precision: _Precision = "auto",
    stream_tag: _Text = None,
    sensor: _Text = None,
    accept_partial: bool = True,
) -> Response:
    """As `/api/v2/write`. With `accept_partial=false`, one line that cannot be read refuses them all."""
    return await _write(call, db, precision, stream_tag, sensor, accept_partial)


async def _write(
    call: Call, model: str, precision: str, stream_tag: str | None, sensor: str | None, accept_partial: bool
) -> Response:
    settings = call.front.settings
    mapping = lineprotocol.Mapping(stream_tag or settings.influx_stream_tag, sensor or settings.influx_sensor)
    command, messages = await call.parse(_read_lines, precision, mapping, settings.max_samples)
    if command.unreadable and not accept_partial:
        raise Unreadable(f"nothing was written: {messages[0]}")
    report: WriteReport = from_json(await call.ask(model, command))
    if report["refused"]:
        # What was kept counts as duplicates when the halves come.
        raise TooLarge(f"{report['messages'][0]} (the samples of streams within the limits were kept)")
    rejected = report["rejected"] + command.unreadable
    counts = {"Accepted": report["accepted"], "Duplicates": report["duplicates"], "Late": report["late"]}
    headers = {f"X-Samples-{name}": str(count) for name, count in {**counts, "Rejected": rejected}.items()}
    if rejected or report["late"]:
        message = "; ".join((messages + report["messages"])[:3])[:_LONGEST_MESSAGE]
        headers["X-Samples-Message"] = json.dumps(message).replace("\x7f", " ")
        _warn(model, headers["X-Samples-Message"])
        if not report["accepted"] + report["duplicates"]:
            raise (Refusal if command.streams else Unreadable)(f"nothing was written: {message}")
    return Response(status_code=204, headers=headers)


def _read_lines(
    body: bytes, precision: str, mapping: lineprotocol.Mapping, limit: int
) -> tuple[commands.IngestMany, list[str]]:
    try:
        parsed = lineprotocol.parse(body, precision, time.time(), mapping, max_fields=limit)
    except SplitError as error:
        several_lines = b"\n" in body.strip()
        raise (TooLarge if several_lines else Refusal)(str(error)) from None
    streams = {name: Samples.pack(series) for name, series in parsed.streams.items()}
    unnamed = sum(streams.pop(name).total for name in list(streams) if len(name) > LONGEST_NAME)
    messages = [f"a stream's name has 1 to {LONGEST_NAME} characters"] if unnamed else []
    return commands.IngestMany(streams, parsed.rejected + unnamed, parsed.aliases), parsed.messages + messages


def _warn(model: str, message: str) -> None:
    """A writer repeats its faults with every batch; the log need not."""
    global _next_warning
    if time.monotonic() >= _next_warning:
        _next_warning = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
        _log.warning("A write to %r left samples out: %s", model, message)


@router.head("/ping", include_in_schema=False)
@router.get("/ping", status_code=204)
async def ping(call: ThisCall) -> Response:
    """What InfluxDB's clients call to see that the server is there."""
    return Response(status_code=204)


@router.get("/health")
async def influx_health(call: ThisCall) -> Response:
    """`/healthz`, in InfluxDB's words."""
    await call.front.owner.check()
    return JSONResponse(_HEALTH)
