"""Rows of features that the sender made: learning them and predicting them."""

import time

import pydantic_core

from service.messages.commands import Learn, Predict
from service.messages.errors import TooLarge
from service.runtime.growth import note_growth
from service.runtime.replies import json_list, to_json
from service.runtime.turn import Turn, handles
from stream_fmm.scores import Scores

_INLINE_ROWS = 16
_ROWS_PER_PIECE = 1_000
_MOST_PROBABILITIES = 2_000_000


@handles(Learn)
async def learn(turn: Turn, command: Learn) -> bytes:
    model, rows = turn.state.pipeline.model, command.rows
    big = len(rows) > _INLINE_ROWS or model.rows.refit_due(rows, command.labels)
    await turn.run(big, _learn, turn, command)
    return b'{"learned":%d}' % len(rows)


def _learn(turn: Turn, command: Learn) -> None:
    state, pipeline, started = turn.state, turn.state.pipeline, time.perf_counter()
    scores = pipeline.logbook.scorekeeper.rows
    before = scores.outcomes.copy() if pipeline.model.are_windows(command.rows) else None
    pipeline.learn(command.rows, command.labels)
    if (seconds := time.perf_counter() - started) > turn.settings.journal_seconds and len(
        command.rows
    ) > _INLINE_ROWS:
        state.save_model(turn.change)
    else:
        # As JSON text, the rows keep users' names out of the journal's own keys.
        rows = pydantic_core.to_json(command.rows).decode()
        # Windows were scored by a fit that recovery will not have.
        scored = None if before is None else Scores(scores.outcomes - before).state()
        state.log(turn.change, None, seconds, rows, command.labels, scored)
    note_growth(turn)


@handles(Predict)
async def predict(turn: Turn, command: Predict) -> bytes:
    model, rows = turn.state.pipeline.model, command.rows
    if command.single and not (command.explain or model.rows.rules_due):
        return to_json(model.predict(rows)[0])
    if len(rows) > (most := _MOST_PROBABILITIES // max(classes := len(model.classes), 1)):
        raise TooLarge(f"body: with {classes} classes, a request may have {most} rows; split it")

    def answer() -> bytes:
        # Making JSON holds the interpreter lock, so a long list is made in pieces.
        pieces = (rows[first : first + _ROWS_PER_PIECE] for first in range(0, len(rows), _ROWS_PER_PIECE))
        answers = json_list([to_json(model.predict(piece, command.explain)) for piece in pieces])
        return answers[1:-1] if command.single else answers

    return await turn.run(command.explain or model.rows.rules_due or len(rows) > _INLINE_ROWS, answer)
