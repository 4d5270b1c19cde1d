"""Models: their set-up, what they have learned, and moving them."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, ThisCall
from service.inputs.http.openapi import json_body, raw_body
from service.messages import commands
from service.runtime.replies import to_json
from service.schemas.fields import LARGEST_ID
from service.schemas.requests import ModelBody
from stream_fmm.replies import History, ModelList, ModelSummary, RuleList
from stream_fmm.results import ImbalanceReport, Rule
from stream_fmm.scores import ScoreReport
from stream_fmm.suggestions.results import SuggestionList

router = APIRouter(prefix="/v1/models", tags=["models"])

_BINARY = "application/octet-stream"
_FILE = {"schema": {"type": "string", "format": "binary"}}
_EXAMPLE = {
    "sensors": {"flow": {"period": 0.1, "unit": "l/min"}, "vibration": {"period": 0.01}},
    "window": 10,
    "hop": 5,
}

_parse_model = Parser(ModelBody)


@router.get("", response_model=ModelList)
async def list_models(call: ThisCall) -> Response:
    summaries = sorted(
        (status.summary for status in await call.front.owner.models()), key=lambda s: s["name"]
    )
    return Response(to_json(ModelList(models=summaries)), media_type="application/json")


@router.put(
    "/{model}",
    response_model=ModelSummary,
    openapi_extra=json_body(ModelBody, sensors=_EXAMPLE, rows_only={}),
)
async def put_model(
    call: ThisCall, model: ModelName, rebuild: bool = False, discard: bool = False
) -> Response:
    """Make a model, or change it. The same body again is harmless.

    Another window, hop, period or kind needs `rebuild`, which learns again from the kept samples. If some of
    what was taught has no samples left, the 409 lists it, and only `discard` goes on without it.
    """
    return await call.answer(model, commands.Configure(await call.parse(_parse_model), rebuild, discard))


@router.get("/{model}", response_model=ModelSummary)
async def get_model(call: ThisCall, model: ModelName) -> Response:
    return await call.answer(model, commands.GetModel())


@router.delete("/{model}", response_model=ModelSummary)
async def delete_model(call: ThisCall, model: ModelName) -> Response:
    """Delete the model, with all its streams, samples, windows and labels."""
    return await call.answer(model, commands.DeleteModel())


@router.get("/{model}/rules", response_model=RuleList)
async def get_rules(
    call: ThisCall,
    model: ModelName,
    limit: Annotated[int | None, Query(ge=1, le=1_000_000)] = None,
    stream: str | None = None,
) -> Response:
    """The rules, in the sensors' own units. Bounds that move with a baseline are given for that of `stream`."""
    return await call.answer(model, commands.GetRules(limit, stream))


@router.get("/{model}/rules/{id}", response_model=Rule)
async def get_rule(
    call: ThisCall, model: ModelName, id: Annotated[int, Path(ge=0, le=LARGEST_ID)]
) -> Response:
    """One of today's rules, or an earlier one that a stored prediction names."""
    return await call.answer(model, commands.GetRule(id))


@router.get("/{model}/imbalance", response_model=ImbalanceReport)
async def get_imbalance(call: ThisCall, model: ModelName) -> Response:
    """The balance of the classes, and the detector's recall on each."""
    return await call.answer(model, commands.GetImbalance())


@router.get("/{model}/metrics", response_model=ScoreReport)
async def get_scores(call: ThisCall, model: ModelName) -> Response:
    """Test-then-train scores: each labelled row or window against the prediction made at the time."""
    return await call.answer(model, commands.GetScores())


@router.get("/{model}/suggestions", response_model=SuggestionList)
async def get_suggestions(
    call: ThisCall, model: ModelName, limit: Annotated[int, Query(ge=1, le=1_000)] = 50
) -> Response:
    """The ranges most worth labelling, best first, each with its reason."""
    return await call.answer(model, commands.GetSuggestions(limit))


@router.get("/{model}/history", response_model=History)
async def get_history(call: ThisCall, model: ModelName) -> Response:
    """Theta and the number of rules over time."""
    return await call.answer(model, commands.GetHistory())


@router.get("/{model}/export", response_class=Response, responses={200: {"content": {_BINARY: _FILE}}})
async def export_model(call: ThisCall, model: ModelName) -> Response:
    """The set-up, the examples and their fit, in the format of the library's `Model.save`."""
    return Response(await call.ask(model, commands.Export()), media_type=_BINARY)


@router.post("/{model}/import", response_model=ModelSummary, openapi_extra=raw_body(_BINARY, **_FILE))
async def import_model(call: ThisCall, model: ModelName) -> Response:
    """Make the model from a saved one, or replace all that its labels do not teach. Its scores start afresh."""
    return await call.answer(model, commands.Import(call.body))
