"""Making a model's windows again from its samples, for another window, hop, period or kind.

The new windows go on a grid of their own while the old model answers. One commit then swaps the set-up, the
streams and the fit. Until then only the wish is stored, so after a kill the work begins again.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from service.runtime import fitting
from service.runtime.history import StoredHistory
from service.runtime.replies import unanswered
from service.runtime.state import ModelState
from service.runtime.turn import Resources, Turn
from service.runtime.writer import ModelWriter
from service.store.retention import SAMPLE_KIND
from stream_fmm.align import Windows
from stream_fmm.arrays import Floats
from stream_fmm.backfill import held_before
from stream_fmm.history import Answered, Series, tidy, within
from stream_fmm.model import Model
from stream_fmm.pipeline import Pipeline
from stream_fmm.replies import WindowPrediction
from stream_fmm.sensors import Setup
from stream_fmm.streams import Stream
from stream_fmm.teaching.labels import TOLERANCE

_ROUNDS = 3
_VALUES_PER_STEP = 100_000
_LOSSES_NAMED = 10
_WINDOWS_SHARE = 0.8

type _Stretch = tuple[Stream, float, float]
"""A new stream, and the time from which and up to which it is to get samples."""


def losses(state: ModelState, setup: Setup) -> list[str]:
    """What a rebuild could not learn again, in words. It reads the store."""
    model, found = state.pipeline.model, []
    window, brought = model.window or 0.0, sum(own.count for own in (*model.imported, *model.given.values()))
    if brought and not _measures_alike(model.setup, setup):
        found.append(f"{brought} windows that were imported, or learned as rows")
    for stream in state.pipeline.logbook.by_id.values():
        if stream.spans and (expired := state.retention.expired.get((SAMPLE_KIND, stream.id))):
            lost = _without_samples(state.history, stream, window, *expired)
            for span in stream.spans:
                if len(own := lost[slice(*lost.searchsorted(span[:2]))]):
                    what = f"{len(own)} {model.names[span.key]!r} windows of stream {stream.name!r}"
                    found.append(f"{what} from {own[0] - window} to {own[-1]}")
    more = len(found) - _LOSSES_NAMED
    return found[:_LOSSES_NAMED] + [f"{more} more ranges"] * (more > 0)


def _without_samples(
    history: StoredHistory, stream: Stream, window: float, first: float, last: float
) -> Floats:
    """The ends of the labelled windows between these times that no kept row of samples reaches."""
    ends = history.ends(stream.id, first, last + window)
    ends = ends[within(ends, stream.spans)]
    rows = history.sample_track(stream.id).find("earliest, latest", first - window, last + window)
    _, earliest, latest = np.sort(np.array(rows, float).reshape(-1, 3), axis=0).T
    lost: Floats = ends[earliest.searchsorted(ends) == latest.searchsorted(ends - window)]
    return lost


def _measures_alike(old: Setup, new: Setup) -> bool:
    kept = [(own, new.sensors[name]) for name, own in old.sensors.items() if name in new.sensors]
    return old.window == new.window and all((a.period, a.kind) == (b.period, b.kind) for a, b in kept)


async def rebuild(resources: Resources, writer: ModelWriter) -> None:
    """Each round catches up with the samples that came during the one before."""
    work: _Rebuild = await writer.in_turn(_Rebuild.begin)
    for _ in range(_ROUNDS):
        parts = work.remake(await writer.in_turn(work.plan))
        while part := await resources.fit(next, parts, None):
            await writer.in_turn(partial(work.store, *part))
    fitted = await resources.fit(work.fit, await writer.in_turn(work.assemble))
    await writer.in_turn(partial(work.swap, fitted))


class _Rebuild:
    """`_streams` are the streams to be, by id, and `_done` has the time up to which each has had samples."""

    def __init__(self, resources: Resources, state: ModelState, wanted: Setup) -> None:
        self._resources, self._state = resources, state
        self._wanted = self._setup = wanted
        self._history = state.history.on_grids([*state.history.grids, state.counters.grids])
        self._streams: dict[int, Stream] = {}
        self._done: dict[int, float] = {}

    @classmethod
    async def begin(cls, turn: Turn) -> _Rebuild:
        state = turn.state
        if state.wanted is None:
            raise fitting.Abandoned
        state.counters.grids += 1
        state.save_counters(turn.change)
        state.progress["rebuild"] = 0.0
        return cls(turn.resources, state, state.wanted)

    async def plan(self, turn: Turn) -> list[_Stretch]:
        """Samples before the time that a stream has reached are final, unless it is backfilled."""
        self._report(0.0)
        stretches = []
        for old in self._state.pipeline.logbook.by_id.values():
            if (new := self._streams.get(old.id)) is None or old.id in self._state.backfilled:
                new = self._streams[old.id] = Stream(
                    old.id, old.name, revision=new.revision + 1 if new else 0
                )
                self._done.pop(old.id, None)
            if old.first_start is not None:
                stretches.append((new, self._done.get(old.id, old.first_start), old.reached))
                self._done[old.id] = old.reached
        self._state.backfilled.clear()
        return stretches

    def remake(self, stretches: list[_Stretch]) -> Iterator[tuple[int, Answered]]:
        for number, (stream, start, end) in enumerate(stretches):
            for series, reached in self._pieces(stream, start, end) if start < end else ():
                self._report(_WINDOWS_SHARE * (number + (reached - start) / (end - start)) / len(stretches))
                aligner = stream.aligner(self._setup)
                made = Windows.join([aligner.ingest(series).windows, aligner.advance(reached)])
                self._setup = aligner.setup
                stream.reached = max(stream.reached, aligner.closed_until or stream.reached)
                if len(made):
                    predictions = self._answers(stream, made)
                    stream.provisional.learn(made.batch)
                    stream.count(np.sort(made.ends), float(made.starts.min()))
                    stream.prediction, stream.last_end = predictions[-1], predictions[-1]["end"]
                    yield stream.id, Answered(made.ends, made.batch, made.lows, made.highs, predictions)

    async def store(self, stream: int, windows: Answered, turn: Turn) -> None:
        self._history.change = turn.change
        await turn.run(True, self._history.merge, stream, windows)

    async def assemble(self, turn: Turn) -> Pipeline:
        """A pipeline of the new streams with the labels as they are now, which have yet to be counted."""
        before, draft = self._state.pipeline, Model()
        pipeline = Pipeline(draft, self._history, before.alarm_windows, eager=False)
        model = before.model
        draft.setup, draft.normal, draft.false_alarms = self._setup, model.normal, model.false_alarms
        draft.rows, draft.names = model.rows, dict(model.names)
        if _measures_alike(model.setup, self._setup):
            draft.imported, draft.given = list(model.imported), dict(model.given)
        streams = []
        for old in before.logbook.by_id.values():
            streams.append(new := self._streams.get(old.id) or Stream(old.id, old.name))
            new.ranges, new.deletions = [], old.deletions
        logbook = pipeline.logbook
        logbook.last_stream, logbook.scorekeeper = before.logbook.last_stream, before.logbook.scorekeeper
        logbook.last_label = before.logbook.last_label
        logbook.restore(streams, before.logbook.ranges.values())
        return pipeline

    def fit(self, pipeline: Pipeline) -> fitting.Derived:
        _recount(pipeline)
        share = _WINDOWS_SHARE
        return fitting.derive(
            pipeline, pipeline.refit_job(), lambda done: self._report(share + done * (1 - share))
        )

    async def swap(self, derived: fitting.Derived, turn: Turn) -> None:
        state, parts = self._state, self.remake(await self.plan(turn))
        while part := await turn.read(next, parts, None):
            await self.store(part[0], part[1], turn)
        await turn.commit()
        before, pipeline = state.pipeline, await self.assemble(turn)
        await turn.run(True, _recount, pipeline)
        state.save_counters(turn.change)  # From here on, a failure loads the model again.
        state.pipeline, state.history, state.wanted = pipeline, self._history, None
        self._history.change, pipeline.logbook.scorekeeper.tallies = turn.change, {}
        await fitting.adopt(pipeline, derived, turn)
        await turn.run(True, self._take_over, turn, before)

    def _take_over(self, turn: Turn, before: Pipeline) -> None:
        """Each stream keeps its alarms and timers, and gets the samples whose windows are still open."""
        state, pipeline = self._state, self._state.pipeline
        for new in pipeline.logbook.by_id.values():
            if (old := before.logbook.by_id[new.id]).deletions:
                new.retire(old.deletions)
                continue
            new.watch, state.timers[new] = old.watch, state.timers[old]
            del state.timers[old]
            start = self._done.get(new.id, -math.inf)
            if waiting := tidy(self._history.samples(new.id, start, math.inf), start, math.inf):
                step = pipeline.ingest(new.name, waiting)
                state.alarms.record(turn.change, new, step.alarms, turn.now)
        state.unsaved = set(pipeline.logbook.by_id.values())
        state.retention.follow_rebuild(turn.change)
        state.save_setup(turn.change)
        state.restart_timers()

    def _pieces(self, stream: Stream, start: float, end: float) -> Iterator[tuple[Series, float]]:
        """Samples in time order, few enough for their windows to fit in memory, and the time that they reach."""
        assert self._setup.hop
        longest = self._setup.hop * max(_VALUES_PER_STEP // len(self._setup.features), 1)
        for series, stop in self._history.samples_in_order(stream.id, start, end):
            series = self._with_held(stream, series)
            while series and (cut := min(times[0] for times, _ in series.values()) + longest) < stop:
                places = [(name, *own, own[0].searchsorted(cut)) for name, own in series.items()]
                yield {name: (times[:at], values[:at]) for name, times, values, at in places if at}, cut
                series = {
                    name: (times[at:], values[at:]) for name, times, values, at in places if at < len(times)
                }
            yield series, stop

    def _with_held(self, stream: Stream, series: Series) -> Series:
        """After samples that have passed retention, only the old windows know where a held sensor stood."""
        state, old = self._state, self._state.pipeline.model.setup
        expired = state.retention.expired.get((SAMPLE_KIND, stream.id))
        if not (expired and series and any(own.held for own in old.sensors.values())):
            return series
        times = np.unique(np.concatenate([[-math.inf], *(times for times, _ in series.values())]))
        resumed = times[1:][(np.diff(times) > (old.window or 0.0)) & (times[:-1] <= expired[1])]
        held = (held_before(state.history, stream.id, old, time) for time in resumed)
        return tidy([series, *held], -math.inf, math.inf)

    def _answers(self, stream: Stream, made: Windows) -> list[WindowPrediction]:
        """What was answered at the time stays on record: each takes the first old answer that saw its end."""
        ends, window = made.ends, self._state.pipeline.model.window or 0.0
        parts = self._state.history.windows(stream.id, ends.min() - TOLERANCE, ends.max() + window)
        given = [prediction for part in parts for prediction in part.predictions]
        places = np.searchsorted([own["end"] for own in given], ends - TOLERANCE).tolist()
        return [
            given[place] | {"start": start, "end": end, "missing": missing}
            if place < len(given) and given[place]["start"] < end
            else unanswered(start, end, missing)
            for place, start, end, missing in zip(
                places, made.starts.tolist(), ends.tolist(), made.missing, strict=True
            )
        ]

    def _report(self, share: float) -> None:
        if self._resources.stopping or self._state.wanted is not self._wanted or not self._state.exists:
            raise fitting.Abandoned
        self._state.progress["rebuild"] = max(share, self._state.progress["rebuild"])


def _recount(pipeline: Pipeline) -> None:
    for stream in pipeline.logbook.by_id.values():
        pipeline.logbook.recount(stream)
