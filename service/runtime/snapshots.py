"""Replacing a model's journals with snapshots, in steps between which its requests go on."""

import time
from functools import partial

from service.runtime.state import BOOKS, LEARNER_BOOK, STREAM_BOOK, drop_journal, pieces
from service.runtime.stream import Stream
from service.runtime.turn import Chore, Resources, Turn
from service.runtime.writer import ModelWriter
from service.store.schema import LEARNERS
from stream_fmm import archive

_STEP_SECONDS = 0.005
_SECONDS_PER_WAITING_COMMAND = 3e-4
_JOURNAL_ROWS_PER_STEP = 16


async def save_learner(resources: Resources, writer: ModelWriter) -> None:
    """Copy the learner, write the copy piece by piece, and only then recover from it."""

    async def copy(turn: Turn) -> tuple[int, archive.State]:
        turn.state.debts[LEARNER_BOOK] = 0.0
        return turn.state.next_sequence(), await resources.work(turn.state.learner.state)

    async def put(number: int, piece: bytes, turn: Turn) -> None:
        turn.change.put(LEARNERS, sequence, number, piece)

    async def adopt(turn: Turn) -> None:
        turn.state.adopt_learner_snapshot(turn.change, sequence)

    sequence, state = await writer.execute(Chore(copy))
    for number, piece in enumerate(pieces(await resources.work(archive.dumps, state))):
        await writer.execute(Chore(partial(put, number, piece)))
    await writer.execute(Chore(adopt))


async def save_streams(resources: Resources, writer: ModelWriter) -> None:
    """Save the changed streams a few at a time, and then drop the journal up to where that began."""

    async def begin(turn: Turn) -> tuple[int, float, list[Stream]]:
        return turn.state.ledger.sequence, turn.state.debts[STREAM_BOOK], list(turn.state.unsaved)

    def save_some(turn: Turn) -> None:
        # A long queue comes round seldom, so a step must then do more to keep up with it.
        seconds = max(_STEP_SECONDS, writer.waiting * _SECONDS_PER_WAITING_COMMAND)
        state, deadline = turn.state, time.perf_counter() + seconds
        while streams and time.perf_counter() < deadline:
            if (stream := streams.pop()) in state.unsaved:
                state.save_streams(turn.change, [stream])

    async def drop(last: int, paid: float, turn: Turn) -> None:
        turn.state.debts[STREAM_BOOK] = max(0.0, turn.state.debts[STREAM_BOOK] - paid)
        drop_journal(turn.change, STREAM_BOOK, last)

    sequence, debt, streams = await writer.execute(Chore(begin))
    while streams:
        await writer.execute(Chore(partial(resources.work, save_some)))
    query = "SELECT sequence FROM journal WHERE model = ? AND book = ? AND sequence < ? ORDER BY sequence"
    rows = await resources.look_up(resources.database.read, query, (writer.state.id, STREAM_BOOK, sequence))
    steps = [*(last for (last,) in rows[_JOURNAL_ROWS_PER_STEP::_JOURNAL_ROWS_PER_STEP]), sequence]
    for last in steps:
        await writer.execute(Chore(partial(drop, last, debt / len(steps))))


async def save_all(turn: Turn) -> None:
    """All at once, for a clean stop."""
    for book in BOOKS:
        if turn.state.debts[book] or (book == STREAM_BOOK and turn.state.unsaved):
            turn.state.save_book(turn.change, book)
