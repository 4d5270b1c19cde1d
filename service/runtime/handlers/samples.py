"""Samples, and the timers that stop waiting for them."""

import asyncio
from collections import Counter
from contextlib import suppress

from service.messages.commands import Ingest, IngestMany
from service.messages.samples import Samples
from service.runtime.handlers.streams import find_or_draft, keep_if_new, require_sensors
from service.runtime.replies import to_json
from service.runtime.stream import Stream
from service.runtime.turn import Turn, handles
from service.runtime.windows import settle
from stream_fmm.align import Ingested
from stream_fmm.errors import LimitError
from stream_fmm.replies import SampleCounts, WriteReport

_INLINE_NUMBERS = 100_000
_STREAMS_BETWEEN_PAUSES = 16
_MESSAGES_REPORTED = 10
_NO_SAMPLES = Samples.pack({})


@handles(Ingest)
async def ingest(turn: Turn, command: Ingest) -> bytes:
    ingested, predictions = await _ingest(turn, command.stream, command.samples, command.complete_until)
    counts = SampleCounts(
        accepted=ingested.accepted,
        duplicates=ingested.duplicates,
        late=ingested.late,
        rejected=ingested.rejected,
        reasons=ingested.reasons,
        messages=ingested.messages,
    )
    return b'%b,"predictions":%b}' % (to_json(counts)[:-1], predictions)


@handles(IngestMany)
async def ingest_many(turn: Turn, command: IngestMany) -> bytes:
    """A stream that is past a limit is left out, and costs the others nothing."""
    require_sensors(turn)
    reasons: Counter[str] = Counter()
    report = WriteReport(
        accepted=0, duplicates=0, late=0, rejected=0, reasons=reasons, messages=[], refused=0
    )
    for number, (name, samples) in enumerate(command.streams.items(), 1):
        try:
            ingested, _ = await _ingest(turn, name, samples, None)
        except LimitError as error:
            report["refused"] += 1
            report["messages"].insert(0, f"stream {name!r}: {error}")
        else:
            for outcome in ("accepted", "duplicates", "late", "rejected"):
                report[outcome] += getattr(ingested, outcome)
            reasons.update(ingested.reasons)
            report["messages"] += ingested.messages
        del report["messages"][_MESSAGES_REPORTED:]
        if number % _STREAMS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
    turn.state.activity["unreadable"] += command.unreadable
    return to_json(report)


async def _ingest(
    turn: Turn, name: str, samples: Samples, complete_until: float | None
) -> tuple[Ingested, bytes]:
    state, stream = turn.state, find_or_draft(turn, name)
    arguments = (samples, complete_until, turn.now, (turn.settings.max_windows, turn.settings.max_pending))
    ingested: Ingested = await turn.run(
        samples.total > _INLINE_NUMBERS, turn.act, stream, "ingest", *arguments
    )
    keep_if_new(turn, stream)
    if not stream.timed:
        stream.timers.clear()
    elif ingested.heard:
        # A device that was wholly quiet is awaited afresh, with all its sensors.
        stream.timers.restart(stream.awaited if stream.timers.idle else ingested.heard, state.waits)
    activity = state.activity
    activity["accepted"] += ingested.accepted
    activity["duplicates"] += ingested.duplicates
    activity["late"] += ingested.late
    activity["rejected"] += ingested.rejected
    return ingested, await settle(turn, stream, ingested.windows)


async def attend_timers(streams: list[Stream], turn: Turn) -> None:
    """Stop waiting for sensors whose time is up, and go on with windows that one request had no room for."""
    for stream in streams:
        if turn.state.streams.get(stream.name) is not stream:
            continue
        if stream.backlog:
            with suppress(LimitError):
                await _ingest(turn, stream.name, _NO_SAMPLES, None)
        for sensor in stream.timers.take_ended():
            windows = await turn.run(
                True, turn.act, stream, "stop_waiting", sensor, turn.settings.max_windows
            )
            await settle(turn, stream, windows)
