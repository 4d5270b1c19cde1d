"""Rows of features that the sender made: learning them and predicting them."""

from collections.abc import Iterable
from typing import Any

import pydantic_core

from service.messages.commands import Learn, Predict
from service.runtime.replies import json_list, to_json
from service.runtime.teaching import note_history
from service.runtime.turn import Turn, handles
from stream_fmm.errors import LimitError
from stream_fmm.inputs import MAX_CLASSES, MAX_FEATURES, Label

_INLINE_ROWS = 16
_ROWS_PER_PIECE = 1_000


def check_room(turn: Turn, labels: Iterable[Label], rows: Iterable[dict[str, Any]]) -> None:
    """Refuse beforehand what the model would refuse only partway through."""
    model = turn.state.learner.model
    if len({*model.classes, *labels}) > MAX_CLASSES:
        raise LimitError(f"label: a model has at most {MAX_CLASSES} classes; use one of those that it knows")
    if len(set(model.features).union(*rows)) > MAX_FEATURES:
        raise LimitError(f"x: a model has at most {MAX_FEATURES} features; use the same names in every row")


@handles(Learn)
async def learn(turn: Turn, command: Learn) -> bytes:
    await turn.run(len(command.rows) > _INLINE_ROWS, _predict_then_learn, turn, command)
    return b'{"learned":%d}' % len(command.rows)


def _predict_then_learn(turn: Turn, command: Learn) -> None:
    learner = turn.state.learner
    if len(command.rows) > 1:
        check_room(turn, command.labels, command.rows)
    for row, label in zip(command.rows, command.labels, strict=True):
        predicted = learner.model.classifier.predict_one(row)
        turn.act(learner, "learn_row", pydantic_core.to_json(row).decode(), label, predicted)
        note_history(turn)


@handles(Predict)
async def predict(turn: Turn, command: Predict) -> bytes:
    model, rows = turn.state.learner.model, command.rows
    if command.single:
        return to_json(model.predict(rows, command.explain)[0])

    def answer() -> bytes:
        # Making JSON holds the interpreter lock, so a long list is made in pieces.
        pieces = (rows[first : first + _ROWS_PER_PIECE] for first in range(0, len(rows), _ROWS_PER_PIECE))
        return json_list([to_json(model.predict(piece, command.explain)) for piece in pieces])

    return await turn.run(command.explain or len(rows) > _INLINE_ROWS, answer)
