"""Rows of features that the sender made: learning them and predicting them."""

import time
from typing import Any

import pydantic_core

from service.messages.commands import Learn, Predict
from service.messages.errors import TooLarge
from service.runtime.growth import note_growth
from service.runtime.merging import MOST_ROWS, Merged
from service.runtime.replies import json_list, to_json
from service.runtime.turn import Turn, handles
from stream_fmm.scores import Scores

_INLINE_VALUES = 2_000
_ROWS_PER_PIECE = 1_000
_MOST_PROBABILITIES = 2_000_000
_LEARNED = b'{"learned":%d}'


@handles(Learn)
async def learn(turn: Turn, command: Learn) -> bytes:
    model, rows = turn.state.pipeline.model, command.rows
    await turn.run(_are_many(rows) or model.rows.refit_due(rows, command.labels), _learn, turn, command)
    return _LEARNED % len(rows)


def _learn(turn: Turn, command: Learn) -> None:
    state, pipeline, started = turn.state, turn.state.pipeline, time.perf_counter()
    scores = pipeline.logbook.scorekeeper.rows
    before = scores.outcomes.copy() if pipeline.model.are_windows(command.rows) else None
    pipeline.learn(command.rows, command.labels)
    seconds = time.perf_counter() - started
    if seconds > turn.settings.journal_seconds and len(command.rows) > MOST_ROWS:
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
    if len(rows) > (most := _MOST_PROBABILITIES // max(classes := len(model.classes), 1)):
        raise TooLarge(f"body: with {classes} classes, a request may have {most} rows; split it")

    def answer() -> bytes:
        # Making JSON holds the interpreter lock, so a long list is made in pieces.
        pieces = (rows[first : first + _ROWS_PER_PIECE] for first in range(0, len(rows), _ROWS_PER_PIECE))
        answers = json_list([to_json(model.predict(piece, command.explain)) for piece in pieces])
        return answers[1:-1] if command.single else answers

    return await turn.run(command.explain or model.rows.rules_due or _are_many(rows), answer)


@handles(Merged)
async def run_merged(turn: Turn, merged: Merged) -> list[bytes]:
    commands, model = await merged.gather(), turn.state.pipeline.model
    rows = [command.rows[0] for command in commands]
    if isinstance(commands[0], Learn):
        await learn(turn, Learn(rows, [command.labels[0] for command in commands]))
        return [_LEARNED % 1] * len(rows)
    return list(map(to_json, await turn.run(model.rows.rules_due or _are_many(rows), model.predict, rows)))


def _are_many(rows: list[dict[str, Any]]) -> bool:
    return len(rows) > MOST_ROWS or (len(rows) > 1 and sum(map(len, rows)) > _INLINE_VALUES)
