"""Samples and labels in, answers and alarms out. The server, `evaluate` and the benchmarks all run this."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np

from stream_fmm import frames
from stream_fmm.alarms import AlarmEvent
from stream_fmm.align import MAX_PENDING, Ingested, Windows
from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.backfill import Backfill
from stream_fmm.errors import NotFoundError
from stream_fmm.history import Answered, History, MemoryHistory, Sent
from stream_fmm.inputs import Features, Label
from stream_fmm.model import Model
from stream_fmm.replies import WindowPrediction
from stream_fmm.results import ImbalanceReport, Prediction
from stream_fmm.scores import ScoreReport, Scores
from stream_fmm.scoring import Scorekeeper, Scoring
from stream_fmm.streams import Stream
from stream_fmm.suggestions.job import Device, Suggesting
from stream_fmm.suggestions.results import Suggestion
from stream_fmm.suggestions.stretches import Scan
from stream_fmm.teaching.examples import stack
from stream_fmm.teaching.labels import Range
from stream_fmm.teaching.logbook import Logbook, Relabelled
from stream_fmm.teaching.refit import Labelled, Refit, Refitted
from stream_fmm.teaching.sampling import checkpoint

type Recall = Callable[[Windows], list[WindowPrediction]]
"""Gives the answers that windows once got, for a server that repeats its journal."""


@dataclass(slots=True)
class Step:
    """What one call's samples led to. `ingested` has the counts of the samples, and the windows."""

    stream: Stream
    ingested: Ingested
    predictions: list[WindowPrediction] = field(default_factory=list)
    alarms: list[AlarmEvent] = field(default_factory=list)
    reached: float = -math.inf
    """How far the stream's windows had closed before the call. Only those can be backfilled."""


class Pipeline:
    """It has no clock, network or database, and serves one caller at a time.

    An `eager` one does all its work when it is needed. Otherwise nothing that answers samples reads the history
    or refits: the caller runs `refit_job` whenever `stale`, and `backfill` after a step that has samples `behind`.
    """

    def __init__(
        self,
        model: Model | None = None,
        history: History | None = None,
        alarm_windows: int = 3,
        eager: bool = True,
    ) -> None:
        self.model = model = model or Model("auto")
        self.history = MemoryHistory() if history is None else history
        self.alarm_windows, self.eager = alarm_windows, eager
        self.max_wait: float | None = None
        """How long a device may be silent before it is offline, in place of its own pace."""
        self.logbook = Logbook(model, self.history)
        self.streams = self.logbook.streams
        self._scans: dict[int, Scan] = {}
        model.imported, model.taught = [*model.taught.values(), *model.imported], {}
        model.labelled.clear()
        model.refresh = self.refit if eager else lambda: None

    def stream(self, name: str) -> Stream:
        if name not in self.streams:
            raise NotFoundError(f"there is no stream {name!r}: send samples to make it")
        return self.streams[name]

    def run(self, samples: Any, ranges: Any = ()) -> Any:
        """Play a recording, with each label sent once its range is over, and return the answers as a frame."""
        from stream_fmm.playing import play

        return frames.to_frame(play(self, samples, ranges), samples)

    def ingest(
        self,
        stream: str,
        samples: Sent | Any,
        complete_until: float | None = None,
        now: float | None = None,
        max_windows: int | None = None,
        max_pending: int = MAX_PENDING,
        recall: Recall | None = None,
    ) -> Step:
        """Take a frame, or each sensor's times and values, and answer the windows that close.

        The other arguments are those of `TimeScaleAligner.ingest`.
        """
        model, own = self.model, self.logbook.draft(stream)
        if self.eager:
            samples, complete_until = frames.samples_of(samples), frames.seconds(complete_until)
        aligner, known = own.aligner(model.setup), model.window
        ingested = aligner.ingest(samples, complete_until, now, max_windows, max_pending)
        model.setup = setup = aligner.setup
        self.logbook.add_stream(own)
        for labelled in self.logbook.by_id.values() if known != setup.window else ():
            self.logbook.recount(labelled)
        own.timed_out.difference_update(ingested.heard)
        step = self._settle(own, ingested, now, recall)
        if self.eager and ingested.behind:
            self.backfill(step)
        if recall is None:
            self.history.keep(own.id, samples, setup)
        return step

    def stop_waiting(
        self,
        stream: str,
        sensor: str,
        now: float | None = None,
        max_windows: int | None = None,
        recall: Recall | None = None,
    ) -> Step:
        """Let windows close without a sensor until it reports again."""
        own = self.stream(stream)
        windows = own.aligner(self.model.setup).stop_waiting(sensor, max_windows)
        own.timed_out.add(sensor)
        return self._settle(own, Ingested(windows, backlog=len(windows) == max_windows), now, recall)

    def _settle(self, stream: Stream, ingested: Ingested, now: float | None, recall: Recall | None) -> Step:
        model, windows, step = self.model, ingested.windows, Step(stream, ingested, reached=stream.reached)
        aligner, reached = stream.aligner(model.setup), stream.reached
        if len(windows):
            if recall:
                step.predictions = recall(windows)
                stream.provisional.learn(windows.batch)
            else:
                step.predictions = self._answer(stream, windows)
                answered = Answered(
                    windows.ends, windows.batch, windows.lows, windows.highs, step.predictions
                )
                self.history.add(stream.id, answered)
            stream.prediction, stream.last_end = step.predictions[-1], step.predictions[-1]["end"]
            self._count(stream, np.sort(windows.ends), min(windows.starts.tolist()))
        if (closed := aligner.closed_until) is not None and closed > reached:
            stream.reached, hop = closed, model.hop or 0.0
            # An episode that has just become complete is used whole, and no longer up to its checkpoint.
            model.stale |= bool(stream.spans) and stream.completes(reached + hop, closed + hop)
        stream.watch.needed = self.alarm_windows
        step.alarms = stream.watch.observe(
            step.predictions,
            now,
            ingested.heard,
            stream.timed_out,
            aligner.frozen,
            plain=model.plain,
            period=model.setup.shortest_period,
            max_wait=self.max_wait,
        )
        return step

    def _answer(self, stream: Stream, windows: Windows) -> list[WindowPrediction]:
        """The provisional baseline changes only between pieces, so no answer depends on how samples were split."""
        model, batch, predictions = self.model, windows.batch, list[Prediction]()
        fit, starts, ends, missing = (
            model.fit,
            windows.starts.tolist(),
            windows.ends.tolist(),
            windows.missing,
        )
        while len(predictions) < len(batch):
            piece = batch[len(predictions) : len(predictions) + stream.provisional.steady_for]
            predictions += fit.answer(piece, model.false_alarms, stream.name, stream.provisional)
            stream.provisional.learn(piece)
        return [
            cast(WindowPrediction, {"start": start, "end": end, "missing": absent, **prediction})
            for start, end, absent, prediction in zip(starts, ends, missing, predictions, strict=True)
        ]

    def _count(self, stream: Stream, ends: Floats, start: float) -> None:
        for span, added in stream.count(ends, start):
            self.model.labelled[span.key] += added
            count = stream.episode_count(span, self.model.window or 0.0)
            self.model.stale |= checkpoint(count) != checkpoint(count - added)

    def backfill(self, step: Step) -> None:
        """Make or complete the windows of a step's late samples, and count those samples as accepted.

        Answers given at the time stand. New windows are answered and added to the step, and raise no alarm.
        """
        stream, ingested, model = step.stream, step.ingested, self.model
        work = Backfill(self.history, stream.id, model.setup, step.reached)
        for windows, answered in work.run(ingested.behind):
            new = windows.rows(~answered)
            if new.predictions:
                answers = model.fit.answer(new.batch, model.false_alarms, stream.name, stream.provisional)
                for prediction, answer in zip(new.predictions, answers, strict=True):
                    prediction.update(answer)  # type: ignore[typeddict-item]
                self._count(stream, new.ends, new.predictions[0]["start"])
                step.predictions += new.predictions
            if windows.predictions:
                self.history.merge(stream.id, windows)
                if stream.holds_any(windows.ends):
                    stream.revision, model.stale = stream.revision + 1, True
        step.predictions.sort(key=lambda prediction: prediction["end"])
        stream.aligner(model.setup).recount(ingested, work.judged)

    def explain(self, stream: str, end: float) -> WindowPrediction:
        """Today's answer, with its reasons, for the stored window that ends then."""
        own, model = self.stream(stream), self.model
        for part in self.history.windows(own.id, end - 1e-6, end + 1e-6):
            batch = stack([part.batch], model.setup.features)
            [answer, *_] = model.fit.answer(
                batch, model.false_alarms, stream, own.provisional, True, model.setup.units
            )
            return cast(WindowPrediction, part.predictions[0] | answer)
        raise NotFoundError(f"stream {stream!r} has no stored window that ends at {end}")

    def label(
        self,
        stream: str,
        start: Any,
        end: Any,
        label: Label,
        note: str | None = None,
        now: float | None = None,
    ) -> Relabelled:
        """Give a range of time a class. With no `end` the label stays open."""
        return self.logbook.label(stream, frames.seconds(start), frames.seconds(end), label, note, now)

    def edit_label(self, id: int, now: float | None = None, **fields: Any) -> Relabelled:
        """Change any of a label's `start`, `end`, `label` and `note`."""
        times = {name: frames.seconds(fields[name]) for name in ("start", "end") if name in fields}
        return self.logbook.edit(id, now, **fields | times)

    def delete_label(self, id: int, now: float | None = None) -> Relabelled:
        return self.logbook.edit(id, now, deleted=True)

    def restore_label(self, id: int, now: float | None = None) -> Relabelled:
        """Bring a deleted label back, in its old place in the order."""
        return self.logbook.edit(id, now, deleted=False)

    def rename_class(self, old: Label, new: Label, now: float | None = None) -> list[Range]:
        """Rename a class, or merge it into another. Returns the labels that changed."""
        return self.logbook.rename_class(old, new, now)

    def delete_stream(self, stream: str) -> Stream:
        """Its labels stay in force, and can still be changed."""
        return self.logbook.delete_stream(self.stream(stream).name)

    def import_model(self, other: Model, keep_scores: bool = False) -> None:
        """Replace all that the labels do not teach by another model's knowledge. The scores start afresh."""
        self.logbook.adopt_knowledge(other, keep_scores)

    def learn(self, rows: Sequence[Features], labels: Sequence[Label]) -> None:
        """Predict each row for the scores, and then learn it. If any is bad, none is learned."""
        model, scores = self.model, self.logbook.scorekeeper.rows
        spelled = cast(list[Label], model.spell(labels))
        if model.are_windows(rows):
            for label, answer in zip(spelled, model.predict(rows), strict=True):
                scores.add_row(label, answer["label"], answer["probabilities"], model.healthy)
            runs = len(model.given)
            model.learn(rows, spelled)
            return self.logbook.spell() if len(model.given) > runs else None
        known = set(model.rows.classifier.classes)
        answers = model.rows.learn(rows, spelled, None, model.false_alarms)
        for label, predicted in zip(spelled, answers, strict=True):
            scores.add_row(label, predicted, known, model.healthy)
            known.add(label)

    @property
    def stale(self) -> bool:
        """Whether the fit may be behind the labels."""
        return self.model.stale

    def refit(self) -> None:
        self.adopt(self.refit_job().run())

    def refit_job(self) -> Refit:
        """The work that ends `stale`. Run one at a time, and if one fails, set `model.stale` again."""
        return replace(self.model.refit(), history=self.history, streams=self.labelled_streams())

    def adopt(self, refitted: Refitted) -> None:
        self.model.adopt(refitted)

    def scores(self) -> ScoreReport:
        return self.scores_job().run()

    def scores_job(self) -> Scoring:
        model, keeper = self.model, self.logbook.scorekeeper
        rows, streams = Scores(keeper.rows.outcomes.copy()), self.labelled_streams()
        names = model.spellings()
        return Scoring(
            keeper, rows, self.history, streams, names, model.healthy, model.hop or 0, self.alarm_windows
        )

    def imbalance(self) -> ImbalanceReport:
        """The balance of the classes, and the precision and recall of rare-class alerts as they were issued."""
        return self.imbalance_job()()

    def imbalance_job(self) -> Callable[[], ImbalanceReport]:
        if self.model.knows_windows:
            return partial(self.scores_job().imbalance, *self.model.balance())
        return self.model.imbalance().copy

    def suggestions(self, limit: int = 50) -> list[Suggestion]:
        """The ranges most worth labelling, each with its reason."""
        return self.suggestions_job().run(limit)

    def suggestions_job(self) -> Suggesting:
        devices = [Device.of(own, self.model.healthy) for own in self.streams.values() if own.windows]
        return Suggesting(self.model, devices, self.history, self.alarm_windows, self._scans)

    def labelled_streams(self) -> list[Labelled]:
        return [own.labelled(self.model.setup) for own in self.logbook.by_id.values() if own.spans]

    def state(self) -> State:
        """What the streams share. Each stream has a state of its own, and the labels are `logbook.ranges`."""
        book = self.logbook
        counters = [book.last_stream, book.last_label]
        return {"model": self.model.state(), "scores": book.scorekeeper.state(), "counters": counters}

    @classmethod
    def restore(
        cls,
        state: State,
        streams: Iterable[Stream],
        ranges: Iterable[Range],
        history: History,
        **options: Any,
    ) -> Self:
        """`state` may be older than the streams and labels: the next refit finds out what has changed."""
        model = Model.from_state(state["model"])
        taught, model.taught = model.taught, {}
        pipeline = cls(model, history, **options)
        model.taught, book = taught, pipeline.logbook
        book.scorekeeper = Scorekeeper.from_state(state["scores"])
        book.last_stream, book.last_label = state["counters"]
        book.restore(streams, ranges)
        return pipeline
