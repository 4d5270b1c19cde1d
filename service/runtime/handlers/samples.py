"""Samples going in, and the timers that stop waiting for them."""

import asyncio
import math
import time
from collections import Counter
from contextlib import suppress

from service.messages.commands import Ingest, IngestMany
from service.messages.samples import Samples
from service.runtime.replies import json_list, to_json
from service.runtime.turn import Turn, handles
from service.store import samples as stored_samples
from stream_fmm import lineprotocol
from stream_fmm.errors import LimitError, SplitError
from stream_fmm.pipeline import Step
from stream_fmm.replies import SampleCounts, WriteReport
from stream_fmm.sensors import Setup
from stream_fmm.streams import Stream

_INLINE_NUMBERS = 100_000
_INLINE_VALUES = 4_000
_STREAMS_BETWEEN_PAUSES = 16
_MESSAGES_REPORTED = 10
_NO_SAMPLES = Samples.pack({})


@handles(Ingest)
async def ingest(turn: Turn, command: Ingest) -> bytes:
    step = await ingest_samples(turn, command.stream, command.samples, command.complete_until)
    ingested = step.ingested
    counts = SampleCounts(
        accepted=ingested.accepted,
        duplicates=ingested.duplicates,
        late=ingested.late,
        rejected=ingested.rejected,
        reasons=ingested.reasons,
        messages=ingested.messages,
    )
    predictions = json_list(turn.state.history.answers) if step.predictions else b"[]"
    return b'%b,"predictions":%b}' % (to_json(counts)[:-1], predictions)


@handles(IngestMany)
async def ingest_many(turn: Turn, command: IngestMany) -> bytes:
    """A stream that is past a limit is left out, and costs the others nothing."""
    turn.state.require_sensors()
    reasons: Counter[str] = Counter()
    report = WriteReport(
        accepted=0, duplicates=0, late=0, rejected=0, reasons=reasons, messages=[], refused=0
    )
    for number, (name, samples) in enumerate(command.streams.items(), 1):
        sent, known = [sensor for sensor, *_ in samples.sensors], turn.state.pipeline.model.sensors
        renamed = samples.renamed(lineprotocol.resolve(sent, command.aliases, known))
        try:
            ingested = (await ingest_samples(turn, name, renamed, None)).ingested
        except LimitError as error:
            if isinstance(error, SplitError):
                report["refused"] += 1
            else:
                report["rejected"] += samples.total
                reasons["limit"] += samples.total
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


async def ingest_samples(turn: Turn, name: str, samples: Samples, complete_until: float | None) -> Step:
    """Answer, store and watch. Afterwards `history.answers` has the step's predictions, if any, as JSON."""
    state, pipeline, counters = turn.state, turn.state.pipeline, turn.state.counters
    if (known := pipeline.streams.get(name)) is None:
        state.check_new_stream()
    setup, first_window, started = pipeline.model.setup, counters.window_position, time.perf_counter()
    limits = (turn.settings.max_windows, turn.settings.max_pending)
    big = _is_big(turn, known, samples, complete_until)
    step = await turn.run(big, pipeline.ingest, name, samples.unpack(), complete_until, turn.now, *limits)
    stream, ingested = step.stream, step.ingested
    timers = state.timers[stream]
    timers.note(bool(ingested.heard), ingested.backlog, complete_until is not None, turn.now)
    entry = (complete_until, turn.now, limits, (first_window, counters.window_position))
    state.log(turn.change, stream, time.perf_counter() - started, counters.sample_position, *entry)
    if late := bool(ingested.behind):
        await turn.read(_backfill, turn, step)
    kept = (stream.id, samples, pipeline.model.setup, turn.now, ingested.duplicates < samples.total)
    await turn.run(samples.total > _INLINE_NUMBERS, stored_samples.put, turn.change, counters, *kept)
    if pipeline.model.setup is not setup:
        await turn.run(True, _save_setup, turn, setup.window)
    elif late or known is None:
        await turn.run(big, state.save_streams, turn.change, [stream])
    if not timers.timed:
        timers.clear()
    elif ingested.heard:
        # A device that was wholly quiet is awaited afresh, with all its sensors.
        awaited = stream.aligner(pipeline.model.setup).waiting_for if timers.idle else ingested.heard
        timers.restart(awaited, state.waits)
    activity = state.activity
    activity["accepted"] += ingested.accepted
    if ingested.reasons:
        activity.update(duplicates=ingested.duplicates, late=ingested.late, rejected=ingested.rejected)
    _report(turn, step)
    return step


def _is_big(turn: Turn, stream: Stream | None, samples: Samples, complete_until: float | None) -> bool:
    """Whether they are many, or may close many windows: those of their own time, or those held back so far."""
    setup = turn.state.pipeline.model.setup
    if samples.total > _INLINE_NUMBERS or not (setup.hop and setup.sensors):
        return True
    if stream is None:
        earliest, latest = stored_samples.span(samples, stored_samples.periods_of(samples, setup), math.inf)
        return not _are_few(max(latest, complete_until or latest) - earliest, setup)
    if stream.last_end is None:
        return True
    name, first, count = samples.sensors[0] if samples.sensors else ("", None, 0)
    if first is None:
        newest = samples.times.item(count - 1) if count else stream.reached
    else:
        newest = first + count * ((name in setup.sensors and setup.sensors[name].period) or 0.0)
    seconds = max(newest, complete_until or newest) - stream.reached
    return not _are_few(seconds, setup) or turn.state.timers[stream].backlog


def _are_few(seconds: float, setup: Setup) -> bool:
    """Whether the windows of so much time are quick to answer."""
    return seconds * max(len(setup.features), 64) <= _INLINE_VALUES * (setup.hop or 0.0)


def _backfill(turn: Turn, step: Step) -> None:
    state = turn.state
    state.pipeline.backfill(step)
    state.history.answers = [to_json(step.predictions)]
    if "backfilled" in step.ingested.reasons:
        state.backfilled.add(step.stream.id)


def _save_setup(turn: Turn, window: float | None) -> None:
    """The samples brought a new sensor or state. With the first window, every label has found its place."""
    state = turn.state
    if window != state.pipeline.model.window:
        state.unsaved.update(state.pipeline.logbook.by_id.values())
    state.save_setup(turn.change)


def _report(turn: Turn, step: Step) -> None:
    turn.state.activity["windows"] += len(step.predictions)
    if step.alarms:
        turn.state.alarms.record(turn.change, step.stream, step.alarms, turn.now)
        turn.state.activity["alarms"] += len(step.alarms)


async def attend_timers(streams: list[Stream], turn: Turn) -> None:
    """Go on with windows that one request had no room for, and deal with sensors and devices that are late."""
    state = turn.state
    live = [stream for stream in streams if state.pipeline.streams.get(stream.name) is stream]
    for stream in live:
        if state.timers[stream].backlog:
            with suppress(LimitError):
                await ingest_samples(turn, stream.name, _NO_SAMPLES, None)
    await turn.run(True, _time_out, turn, live)


def _time_out(turn: Turn, streams: list[Stream]) -> None:
    state = turn.state
    for stream in streams:
        timers = state.timers[stream]
        for sensor in (ended := timers.take_ended()):
            step = state.pipeline.stop_waiting(stream.name, sensor, turn.now, turn.settings.max_windows)
            timers.quiet, timers.backlog = stream.timed_out >= state.waits.keys(), step.ingested.backlog
            _report(turn, step)
        if events := stream.watch.check(turn.now):
            state.alarms.record(turn.change, stream, events, turn.now)
            state.activity["alarms"] += len(events)
        if ended or events:
            state.save_streams(turn.change, [stream])
