"""Samples going in."""

from collections import defaultdict
from typing import Annotated, Any

from fastapi import Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, StreamName, ThisCall
from service.inputs.http.decoding import decode_samples
from service.inputs.http.lean import lean_router
from service.inputs.http.openapi import json_body
from service.messages import commands
from service.messages.errors import Refusal, TooLarge
from service.messages.samples import Column, Samples
from service.schemas.fields import QueryTime
from service.schemas.samples import MOST_SENSORS_SENT, SampleBody, SamplesBody
from stream_fmm.replies import SamplesReply

router = lean_router("/v1/models/{model}/streams", "samples")

_SAMPLES_BODY = json_body(
    SamplesBody,
    columns={
        "sensors": {
            "flow": {"t": [10.0, 10.1, 10.2], "v": [8.1, 8.2, 8.0]},
            "vibration": {"t0": 10.0, "v": [0.3, -0.1, 0.2]},
        },
        "complete_until": 20.0,
    },
    rows={"samples": [{"sensor": "flow", "t": "1970-01-01T00:00:20Z", "v": 8.1}], "complete_until": 30.0},
)
_SAMPLES_BODY["requestBody"]["content"]["application/vnd.apache.arrow.stream"] = {
    "schema": {
        "type": "string",
        "format": "binary",
        "description": "A row for each sensor: `sensor` (text), `t` (a list of seconds or timestamps) or `t0`, "
        "and `v` (a list of numbers) or `text` (a list of states).",
    }
}
_Until = Annotated[QueryTime | None, Query(description="In place of the field, which an Arrow body lacks.")]

_parse_samples = Parser(SamplesBody, decode_samples)


@router.post("/{stream}/samples", response_model=SamplesReply, openapi_extra=_SAMPLES_BODY)
async def post_samples(
    call: ThisCall, model: ModelName, stream: StreamName, complete_until: _Until = None
) -> Response:
    """Add samples, and get the predictions for the windows that they close. Bad samples are counted."""
    limit = call.front.settings.max_samples
    return await call.answer(model, await call.parse(_read_samples, stream, complete_until, limit))


def _read_samples(data: bytes, stream: str, complete_until: float | None, limit: int) -> commands.Ingest:
    body = _parse_samples(data)
    if not body and complete_until is None:
        raise Refusal("body: give `sensors`, `samples` or `complete_until`")
    if body.get("sensors") and body.get("samples"):
        raise Refusal("samples: give either `sensors` or `samples`, not both")
    series: dict[str, tuple[Column | float, Column]] = {
        name: (columns["t"] if "t" in columns else columns["t0"], columns["v"])
        for name, columns in body.get("sensors", {}).items()
    }
    samples = Samples.pack(series or _by_sensor(body.get("samples", [])))
    if samples.total > limit:
        raise TooLarge(f"body: it has {samples.total} samples, past the limit of {limit}; split it")
    return commands.Ingest(stream, samples, body.get("complete_until", complete_until))


def _by_sensor(rows: list[SampleBody]) -> dict[str, tuple[Column, Column]]:
    pairs: defaultdict[str, list[Any]] = defaultdict(list)
    for row in rows:
        pairs[row["sensor"]] += (row["t"], row["v"])
    if len(pairs) > MOST_SENSORS_SENT:
        raise Refusal(f"samples: they name more than {MOST_SENSORS_SENT} sensors; check the field `sensor`")
    return {sensor: (cells[::2], cells[1::2]) for sensor, cells in pairs.items()}
