"""Making, showing and deleting streams, and their stored predictions."""

import heapq
from itertools import islice

from service.messages.commands import DeleteStream, ExplainWindow, GetStream, ListPredictions, ListStreams
from service.messages.errors import Conflict, NotFound
from service.runtime.replies import to_json
from service.runtime.spans import TOLERANCE
from service.runtime.stream import Stream
from service.runtime.turn import Later, Turn, handles
from service.store.chunks import Chunk
from service.store.schema import EXPIRED, STREAMS, WINDOWS
from stream_fmm.errors import LimitError
from stream_fmm.replies import PredictionPage, StreamPage, WindowExplanation

_INLINE_STREAMS = 32
_TODAYS_RULES = (
    "The explanation comes from today's rules, which may have changed since this prediction was made."
)


def require_sensors(turn: Turn) -> None:
    if not turn.state.learner.model.sensors:
        raise Conflict(
            f"model {turn.state.name!r} has no sensors, so it has no streams: PUT it with `sensors`"
        )


def find_or_draft(turn: Turn, name: str) -> Stream:
    """The stream, or a new one that is not part of the model until `keep_if_new`."""
    state = turn.state
    if name in state.streams:
        return state.streams[name]
    require_sensors(turn)
    if len(state.streams) >= turn.settings.max_streams:
        raise LimitError(f"the model has its limit of {turn.settings.max_streams} streams: delete one first")
    # The number is that of the stream's first journal entry, so it is never given twice.
    return Stream(state.ledger.sequence + 1, name, state.learner.model.aligner())


def keep_if_new(turn: Turn, stream: Stream) -> None:
    if stream.name not in turn.state.streams:
        turn.state.streams[stream.name] = stream
        turn.state.save_streams(turn.change, [stream])


@handles(GetStream)
async def get_stream(turn: Turn, command: GetStream) -> bytes:
    return to_json(turn.state.stream(command.stream).summary())


@handles(ListStreams)
async def list_streams(turn: Turn, command: ListStreams) -> bytes:
    streams, after = turn.state.streams, command.after

    def page() -> bytes:
        names = heapq.nsmallest(
            command.limit + 1, (name for name in streams if after is None or name > after)
        )
        shown = names[: command.limit]
        following = shown[-1] if len(names) > len(shown) else None
        summaries = [streams[name].summary() for name in shown]
        return to_json(StreamPage(streams=summaries, total=len(streams), next=following))

    return await turn.run(len(streams) > _INLINE_STREAMS, page)


@handles(DeleteStream)
async def delete_stream(turn: Turn, command: DeleteStream) -> bytes:
    """Its labels and labelled windows stay in the store, like all that it taught."""
    stream = turn.state.stream(command.stream)
    for table in (STREAMS, WINDOWS, EXPIRED):
        turn.change.remove(table, "stream = ?", stream.id)
    del turn.state.streams[stream.name]
    turn.state.unsaved.discard(stream)
    return to_json(stream.summary())


@handles(ListPredictions)
async def list_predictions(turn: Turn, command: ListPredictions) -> Later:
    stream = turn.state.stream(command.stream)
    stored = turn.stored_windows(stream)
    first_end = max(command.start + stream.aligner.window - 2 * TOLERANCE, command.after + TOLERANCE)
    last_end = command.end + TOLERANCE

    def page() -> bytes:
        predictions = (p for chunk in stored.chunks(first_end, last_end) for p in chunk.predictions)
        found = list(islice((p for p in predictions if first_end <= p["end"] <= last_end), command.limit + 1))
        shown = found[: command.limit]
        return to_json(
            PredictionPage(predictions=shown, next=shown[-1]["end"] if len(found) > len(shown) else None)
        )

    return Later(page)


@handles(ExplainWindow)
async def explain_window(turn: Turn, command: ExplainWindow) -> bytes:
    stored, learner = turn.stored_windows(turn.state.stream(command.stream)), turn.state.learner

    def find() -> Chunk:
        for chunk in stored.chunks(command.end - TOLERANCE, command.end + TOLERANCE):
            for index, prediction in enumerate(chunk.predictions):
                if abs(prediction["end"] - command.end) <= TOLERANCE:
                    return chunk.only(index)
        raise NotFound(f"end: no stored window ends at {command.end}; it may be past retention")

    window = await turn.read(find)
    [answer] = learner.model.predict(learner.batch(window.layout, window.features), explain=True)
    return to_json(
        WindowExplanation(
            prediction=window.predictions[0], explanation=answer["explanation"], note=_TODAYS_RULES
        )
    )
