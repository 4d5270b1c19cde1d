"""Learning and predicting rows of features, with no windows."""

import re

from starlette.responses import Response

from service.inputs.http.call import ModelName, Parser, ThisCall
from service.inputs.http.decoding import decode_json
from service.inputs.http.lean import lean_router
from service.inputs.http.openapi import json_body
from service.messages import commands
from service.messages.errors import TooLarge
from service.schemas.fields import Items
from service.schemas.rows import LearnBody, PredictBody
from stream_fmm.replies import Learned
from stream_fmm.results import Prediction

router = lean_router("/v1/models/{model}", "rows")

_MOST_EXPLAINED = 5_000
_LIST = re.compile(rb"\s*\[")
_FEATURES = {"a": 1.5, "b": [0.2, 0.4]}
_LEARN_BODY = json_body(
    LearnBody | list[LearnBody], one={"x": _FEATURES, "y": "leak"}, several=[{"x": {"a": 0.1}, "y": "normal"}]
)
_PREDICT_BODY = json_body(PredictBody | list[PredictBody], one={"x": _FEATURES}, several=[{"x": {"a": 0.1}}])


class _RowParser[Row]:
    """Takes a row or a list of rows. Unlike a union, it gives errors about the form that was sent."""

    def __init__(self, one: type[Row], several: type[list[Row]]) -> None:
        self._one, self._several = Parser(one), Parser(several, decode_json)

    def __call__(self, body: bytes, limit: int) -> tuple[list[Row], bool]:
        """The rows, and whether there was a single one outside any list."""
        if not _LIST.match(body):
            return [self._one(body)], True
        rows = self._several(body)
        if len(rows) > limit:
            raise TooLarge(f"body: it has {len(rows)} rows, past the limit of {limit}; split it")
        return rows, False


_parse_learn = _RowParser(LearnBody, Items[LearnBody])
_parse_predict = _RowParser(PredictBody, Items[PredictBody])


@router.post("/learn", response_model=Learned, openapi_extra=_LEARN_BODY)
async def learn(call: ThisCall, model: ModelName) -> Response:
    """Learn a row, or a list in order. Each is predicted first, for the model's metrics."""
    rows, _ = await call.parse(_parse_learn, call.front.settings.max_rows)
    return await call.answer(model, commands.Learn([row["x"] for row in rows], [row["y"] for row in rows]))


@router.post("/predict", response_model=Prediction | list[Prediction], openapi_extra=_PREDICT_BODY)
async def predict(call: ThisCall, model: ModelName, explain: bool = False) -> Response:
    """A prediction for a row, or a list for a list. `explain` adds the rules and features that decided it."""
    limit = call.front.settings.max_rows
    rows, single = await call.parse(_parse_predict, min(limit, _MOST_EXPLAINED) if explain else limit)
    return await call.answer(model, commands.Predict([row["x"] for row in rows], single, explain))
