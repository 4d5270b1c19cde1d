"""Loading models: their snapshots, and then the later entries of their journals. No window is answered again."""

import gc
import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from pydantic_core import from_json

from service.messages.errors import StoreError
from service.runtime.migration import migrate
from service.runtime.replies import unanswered
from service.runtime.state import MODEL_PART, ModelState
from service.runtime.timers import Timers
from service.settings import Settings
from service.store import labels, samples, schema, windows
from service.store.changes import JOURNAL
from service.store.database import Database
from service.store.schema import FITS, MODELS, SNAPSHOTS, STREAMS, Counters
from stream_fmm import archive
from stream_fmm.align import Windows
from stream_fmm.fit import Fit
from stream_fmm.inputs import Label
from stream_fmm.pipeline import Pipeline
from stream_fmm.replies import WindowPrediction
from stream_fmm.scores import Scores
from stream_fmm.sensors import Setup
from stream_fmm.streams import Stream
from stream_fmm.teaching.refit import Refitted


def load_all(database: Database, settings: Settings, owns: Callable[[str], bool]) -> list[ModelState]:
    """The models that it `owns`. Those that are deleted but still have rows come too, and do not exist."""
    if schema.stored_version(database) != schema.VERSION:
        migrate(database, settings)
    # Everything made here is kept, so collections would only scan it again and again.
    gc.disable()
    try:
        return [_load(state) for state in _stored(database, settings, "TRUE") if owns(state.name)]
    finally:
        gc.enable()


def load(database: Database, settings: Settings, name: str) -> ModelState:
    """The model as its last commit left it, or a blank one that does not exist yet."""
    found = _stored(database, settings, "name = ? AND deleted = 0", name.encode())
    return _load(found[0]) if found else ModelState(name, settings, database)


def _stored(database: Database, settings: Settings, condition: str, *parameters: bytes) -> list[ModelState]:
    columns = ", ".join(MODELS.columns)
    rows = database.read(f"SELECT {columns}, checksum FROM models WHERE {condition}", parameters)
    if not all(map(MODELS.is_sound, rows)):
        raise StoreError("it is damaged: a row of `models` does not match its checksum")
    return [ModelState(name.decode(), settings, database, id, Counters(*own)) for id, name, *own, _ in rows]


def _load(state: ModelState) -> ModelState:
    if state.counters.deleted:
        state.exists = False
        return state
    try:
        _repeat_journals(state, _load_snapshots(state))
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(f"model {state.name!r} cannot be read: {error}") from error
    state.saved_positions = (0, 0) if state.unsaved else state.positions
    state.retention.load()
    state.alarms.load(state.reader)
    state.restart_timers()
    return state


def _load_snapshots(state: ModelState) -> dict[int, int]:
    """Returns the sequence number that each stream had reached."""
    reader, counters, history = state.reader, state.counters, state.history
    rows = reader.select(SNAPSHOTS, "sequence = ? ORDER BY piece", counters.model_snapshot, strict=True)
    shared = archive.loads(b"".join(row[-1] for row in rows))
    history.grids, state.max_wait = shared["grids"], shared["max_wait"]
    history.load_layouts()
    state.wanted = shared["wanted"] and Setup.from_state(shared["wanted"])
    streams, reached = {}, {}
    for number, sequence, data in reader.select(STREAMS):
        content = archive.loads(data)
        streams[number], reached[number] = Stream.from_state(content), sequence
        state.timers[streams[number]] = Timers(*content["timers"])
    named = labels.read(reader, counters.labels)
    for label, name in named:
        if label.stream not in streams:  # Its snapshot is damaged, but its labels and windows can be kept.
            ends = history.ends(label.stream, -math.inf, math.inf)
            replaced = any(own.name == name and not own.deletions for own in streams.values())
            stream = streams[label.stream] = Stream(label.stream, name, int(replaced))
            if len(ends):
                stream.count(ends, ends.item(0) - shared["model"]["setup"]["window"])
                stream.reached = stream.last_end = ends.item(-1)
    options = {"alarm_windows": state.settings.alarm_windows, "eager": False}
    ranges = [label for label, _ in named]
    state.pipeline = Pipeline.restore(shared, streams.values(), ranges, history, **options)
    logbook, model = state.pipeline.logbook, state.pipeline.model
    for last in (archive.loads(data) for (data,) in reader.select(FITS) if data):
        model.adopt(Refitted(model.taught, Fit.from_state(last["fit"]), last["fitted_on"]))
    logbook.last_stream, logbook.last_label = counters.streams, counters.labels
    for stream in streams.values() if reader.damaged else ():
        logbook.recount(stream)
    state.follow_setup()
    return reached


def _repeat_journals(state: ModelState, reached: dict[int, int]) -> None:
    for part, _, data in state.reader.select(JOURNAL, "TRUE ORDER BY part, sequence", strict=True):
        for sequence, number, *entry in archive.loads(data)["entries"]:
            started = time.perf_counter()
            stream = state.pipeline.logbook.by_id.get(number)
            if part == MODEL_PART and sequence > state.counters.model_snapshot:
                _repeat_rows(state.pipeline, *entry)
            elif stream and sequence > reached.get(number, sequence):
                _repeat_samples(state, stream, *entry)
            else:
                continue
            state.count_replay(stream, time.perf_counter() - started)


def _repeat_rows(pipeline: Pipeline, rows: str, labels: list[Label], scored: list[Any] | None) -> None:
    scores = pipeline.logbook.scorekeeper.rows
    outcomes = None if scored is None else scores.outcomes + Scores.from_state(scored).outcomes
    pipeline.learn(from_json(rows), labels)
    scores.outcomes = outcomes or scores.outcomes


def _repeat_samples(
    state: ModelState,
    stream: Stream,
    position: int,
    complete_until: float | None,
    now: float,
    limits: tuple[int, int],
    window_positions: Iterable[int],
) -> None:
    def recall(closed: Windows) -> list[WindowPrediction]:
        chunks = windows.arrived_between(state.reader, stream.id, *window_positions)
        given = {prediction["end"]: prediction for _, chunk in chunks for prediction in chunk.predictions}
        return [given.get(own.end) or unanswered(own.start, own.end, own.missing) for own in closed]

    if sent := samples.at(state.reader, position):
        step = state.pipeline.ingest(stream.name, sent.unpack(), complete_until, now, *limits, recall)
        ingested = step.ingested
        state.timers[stream].note(bool(ingested.heard), ingested.backlog, complete_until is not None, now)
