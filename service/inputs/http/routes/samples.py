"""Samples going in."""

from collections import defaultdict

from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, StreamName, ThisCall
from service.inputs.http.lean import lean_router
from service.inputs.http.openapi import json_body
from service.messages import commands
from service.messages.errors import Refusal, TooLarge
from service.messages.samples import Column, Samples
from service.schemas.samples import MOST_SENSORS_SENT, SampleBody, SamplesBody
from stream_fmm.replies import (
    SamplesReply,
)

router = lean_router("/v1/models/{model}/streams", "samples")

_SAMPLES_BODY = json_body(
    SamplesBody,
    columns={
        "sensors": {
            "flow": {"t": [12.0, 12.1], "v": [8.1, 8.2]},
            "vibration": {"t0": 12.0, "v": [0.3, -0.1, 0.2]},
        },
        "complete_until": 14.0,
    },
    rows={"samples": [{"sensor": "flow", "t": "2026-03-01T14:02:00Z", "v": 8.1}]},
)

_parse_samples = Parser(SamplesBody)


@router.post("/{stream}/samples", response_model=SamplesReply, openapi_extra=_SAMPLES_BODY)
async def post_samples(call: ThisCall, model: ModelName, stream: StreamName) -> Response:
    """Add samples, and get the predictions for the windows that they close. Bad samples are counted."""
    return await call.answer(model, await call.parse(_read_samples, stream, call.front.settings.max_samples))


def _read_samples(data: bytes, stream: str, limit: int) -> commands.Ingest:
    body = _parse_samples(data)
    if not body:
        raise Refusal("body: give `sensors`, `samples` or `complete_until`")
    if body.get("sensors") and body.get("samples"):
        raise Refusal("samples: give either `sensors` or `samples`, not both")
    series: dict[str, tuple[Column | float, Column]] = {
        name: (columns["t"] if "t" in columns else columns["t0"], columns["v"])
        for name, columns in body.get("sensors", {}).items()
    }
    samples = Samples.pack(series or _by_sensor(body.get("samples", [])))
    check_sample_count(samples.total, limit)
    return commands.Ingest(stream, samples, body.get("complete_until"))


def _by_sensor(rows: list[SampleBody]) -> dict[str, tuple[Column, Column]]:
    pairs: defaultdict[str, list[float | None]] = defaultdict(list)
    for row in rows:
        pairs[row["sensor"]] += (row["t"], row["v"])
    if len(pairs) > MOST_SENSORS_SENT:
        raise Refusal(f"samples: they name more than {MOST_SENSORS_SENT} sensors; check the field `sensor`")
    return {sensor: (numbers[::2], numbers[1::2]) for sensor, numbers in pairs.items()}


def check_sample_count(count: int, limit: int) -> None:
    if count > limit:
        raise TooLarge(f"body: it has {count} samples, past the limit of {limit}; split it")
