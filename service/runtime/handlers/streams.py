"""Showing and deleting streams."""

import heapq

from service.messages.commands import DeleteStream, GetStream, ListStreams
from service.runtime.handlers.labels import record
from service.runtime.replies import to_json
from service.runtime.turn import Turn, handles
from service.store.schema import STREAMS
from stream_fmm.pipeline import Pipeline
from stream_fmm.replies import StreamPage, StreamSummary
from stream_fmm.streams import Stream

_INLINE_STREAMS = 32


def summary(pipeline: Pipeline, stream: Stream) -> StreamSummary:
    watch, newest = stream.watch, stream.prediction
    opened = next((own for own in reversed(stream.ranges) if own.end is None and not own.deleted), None)
    is_rare = newest and newest["rare"] and newest["rare"]["label"] == watch.label
    return StreamSummary(
        name=stream.name,
        status=watch.status,
        since=watch.since,
        anomaly=watch.anomaly,
        heard_at=watch.heard_at,
        state=watch.label,
        rare=watch.label if is_rare else None,
        novel=watch.status == "unknown",
        silent=watch.silent,
        prediction=newest,
        windows=stream.windows,
        first_start=stream.first_start,
        open_label=opened and record(pipeline.logbook, opened, pipeline.logbook.until(opened)),
        sensors=stream.aligner(pipeline.model.setup).health(),
    )


@handles(GetStream)
async def get_stream(turn: Turn, command: GetStream) -> bytes:
    return to_json(summary(turn.state.pipeline, turn.state.stream(command.stream)))


@handles(ListStreams)
async def list_streams(turn: Turn, command: ListStreams) -> bytes:
    pipeline, streams, after = turn.state.pipeline, turn.state.pipeline.streams, command.after

    def page() -> bytes:
        names = heapq.nsmallest(
            command.limit + 1, (name for name in streams if after is None or name > after)
        )
        shown = names[: command.limit]
        following = shown[-1] if len(names) > len(shown) else None
        summaries = [summary(pipeline, streams[name]) for name in shown]
        return to_json(StreamPage(streams=summaries, total=len(streams), next=following))

    return await turn.run(len(streams) > _INLINE_STREAMS, page)


@handles(DeleteStream)
async def delete_stream(turn: Turn, command: DeleteStream) -> bytes:
    """Retention removes its samples and windows, and as ever spares those that a label holds."""
    state, stream = turn.state, turn.state.stream(command.stream)
    reply = to_json(summary(state.pipeline, stream))
    state.alarms.end_all(turn.change, stream, turn.now)
    state.pipeline.delete_stream(stream.name)
    state.timers.pop(stream, None)
    if stream.ranges:
        state.save_streams(turn.change, [stream])
    else:
        state.unsaved.discard(stream)
        turn.change.remove(STREAMS, "stream = ?", stream.id)
    return reply
