"""The part of InfluxDB's API that writers use."""

import json
import logging
import time
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic_core import from_json
from starlette.responses import Response

from service.inputs.http.call import ThisCall
from service.inputs.http.openapi import raw_body
from service.inputs.http.routes.samples import check_sample_count
from service.messages import commands
from service.messages.errors import TooLarge
from service.messages.samples import Samples
from service.schemas.fields import LONGEST_NAME
from stream_fmm import lineprotocol
from stream_fmm.errors import LimitError
from stream_fmm.replies import WriteReport

router = APIRouter(tags=["InfluxDB"])

_log = logging.getLogger(__name__)

_BODY = raw_body(
    "text/plain", schema={"type": "string"}, example="pump,stream=pump\\ 7 flow=8.1 1772373720000000000"
)
_LONGEST_MESSAGE = 500
_SECONDS_BETWEEN_WARNINGS = 10
_Text = Annotated[str | None, Query(max_length=LONGEST_NAME)]


class _Throttle:
    """A writer repeats its faults with every batch; the log need not."""

    def __init__(self) -> None:
        self._next = 0.0

    def warn(self, message: str, *arguments: object) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            _log.warning(message, *arguments)


_warnings = _Throttle()


@router.post("/api/v2/write", status_code=204, openapi_extra=_BODY)
async def write(
    call: ThisCall,
    bucket: Annotated[str, Query(description="The model's name.", examples=["pumps"])],
    precision: lineprotocol.Precision = "ns",
    stream_tag: _Text = None,
    sensor: _Text = None,
) -> Response:
    """Add samples as line protocol. Bad lines are left out, and the `X-Samples-*` headers count them."""
    settings = call.front.settings
    mapping = lineprotocol.Mapping(stream_tag or settings.influx_stream_tag, sensor or settings.influx_sensor)
    command, messages = await call.parse(_read_lines, precision, mapping, settings.max_samples)
    report: WriteReport = from_json(await call.ask(bucket, command))
    if report["refused"]:
        # Telegraf answers 413 by splitting its batch, and what was kept then counts as duplicates.
        raise TooLarge(f"{report['messages'][0]} (the samples of streams within the limits were kept)")
    rejected = report["rejected"] + command.unreadable
    counts = {"Accepted": report["accepted"], "Duplicates": report["duplicates"], "Late": report["late"]}
    headers = {f"X-Samples-{name}": str(count) for name, count in {**counts, "Rejected": rejected}.items()}
    if (messages := messages + report["messages"]) and (rejected or report["late"]):
        headers["X-Samples-Message"] = json.dumps(messages[0][:_LONGEST_MESSAGE]).replace("\x7f", " ")
        _warnings.warn("A write to %r left samples out: %s", bucket, headers["X-Samples-Message"])
    return Response(status_code=204, headers=headers)


def _read_lines(
    body: bytes, precision: str, mapping: lineprotocol.Mapping, limit: int
) -> tuple[commands.IngestMany, list[str]]:
    try:
        parsed = lineprotocol.parse(body, precision, time.time(), mapping)
    except LimitError as error:
        raise TooLarge(str(error)) from None
    streams = {name: Samples.pack(series) for name, series in parsed.streams.items()}
    check_sample_count(sum(samples.total for samples in streams.values()), limit)
    unnamed = sum(streams.pop(name).total for name in list(streams) if not 0 < len(name) <= LONGEST_NAME)
    messages = [f"a stream's name has 1 to {LONGEST_NAME} characters"] if unnamed else []
    return commands.IngestMany(streams, parsed.rejected + unnamed), parsed.messages + messages


@router.head("/ping", include_in_schema=False)
@router.get("/ping", status_code=204)
async def ping() -> Response:
    """What InfluxDB's clients call to see that the server is there."""
    return Response(status_code=204)
