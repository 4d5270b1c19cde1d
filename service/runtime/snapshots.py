"""Replacing a model's journals with snapshots, in steps between which its requests go on."""

import time
from functools import partial

from service.runtime.state import MODEL_PART, PARTS, STREAM_PART, drop_journal, pieces
from service.runtime.turn import Resources, Turn
from service.runtime.writer import ModelWriter
from service.store.changes import JOURNAL
from service.store.schema import SNAPSHOTS
from stream_fmm import archive
from stream_fmm.streams import Stream

_STEP_SECONDS = 0.005
_SECONDS_PER_WAITING_COMMAND = 3e-4
_JOURNAL_ROWS_PER_STEP = 256


async def save_model(resources: Resources, writer: ModelWriter) -> None:
    """Copy what the streams share, write the copy piece by piece, and only then recover from it."""

    async def copy(turn: Turn) -> tuple[int, archive.State]:
        turn.state.replay_seconds[MODEL_PART] = 0.0
        return turn.state.next_sequence(), await turn.run(True, turn.state.shared_state)

    async def put(number: int, piece: bytes, turn: Turn) -> None:
        turn.change.put(SNAPSHOTS, sequence, number, piece)

    async def adopt(turn: Turn) -> None:
        turn.state.adopt_snapshot(turn.change, sequence)

    sequence, state = await writer.in_turn(copy)
    for number, piece in enumerate(pieces(await resources.work(archive.dumps, state))):
        await writer.in_turn(partial(put, number, piece))
    await writer.in_turn(adopt)


async def save_streams(resources: Resources, writer: ModelWriter) -> None:
    """Save the changed streams a few at a time, and then drop the journal up to where that began."""
    state = writer.state

    async def begin(turn: Turn) -> tuple[int, tuple[int, int], float, list[Stream]]:
        return (
            state.counters.sequence,
            state.positions,
            state.replay_seconds[STREAM_PART],
            list(state.unsaved),
        )

    async def save_some(turn: Turn) -> None:
        # A long queue comes round seldom, so a step must then do more to keep up with it.
        deadline = time.perf_counter() + max(_STEP_SECONDS, writer.waiting * _SECONDS_PER_WAITING_COMMAND)

        def save() -> None:
            while (streams and time.perf_counter() < deadline) or (not turn.change and streams):
                state.save_streams(turn.change, state.unsaved & {streams.pop()})

        await turn.run(True, save)

    async def drop(last: int, saved: float, turn: Turn) -> None:
        state.replay_seconds[STREAM_PART] = max(0.0, state.replay_seconds[STREAM_PART] - saved)
        drop_journal(turn.change, STREAM_PART, last)

    sequence, positions, seconds, streams = await writer.in_turn(begin)
    while streams:
        await writer.in_turn(save_some)
    clause = "part = ? AND sequence < ? ORDER BY sequence"
    rows = await resources.look_up(state.reader.query, "sequence", JOURNAL, clause, STREAM_PART, sequence)
    steps = [*(last for (last,) in rows[_JOURNAL_ROWS_PER_STEP::_JOURNAL_ROWS_PER_STEP]), sequence]
    for last in steps:
        await writer.in_turn(partial(drop, last, seconds / len(steps)))
    state.saved_positions = max(positions, state.saved_positions)


async def save_all(turn: Turn) -> None:
    """All at once, for a clean stop."""
    for part in PARTS:
        if turn.state.replay_seconds[part] or (part == STREAM_PART and turn.state.unsaved):
            turn.state.save_part(turn.change, part)
