"""Writing one model of format 1 in today's format."""

import math
import time
from collections import Counter
from itertools import batched, groupby
from typing import Any

import numpy as np

from service.runtime.migration import replay
from service.runtime.replies import to_json
from service.runtime.state import ModelState
from service.settings import Settings
from service.store import alarms, labels, timed, windows
from service.store.changes import Change, statements
from service.store.database import Database
from service.store.format1 import Chunk, OldModel
from service.store.retention import SAMPLE_KIND, WINDOW_KIND
from service.store.schema import EXPIRED, HISTORY, REPLIES, Counters
from stream_fmm.scores import Outcome
from stream_fmm.streams import Stream
from stream_fmm.teaching.classes import class_key
from stream_fmm.teaching.labels import Range

_ROWS_PER_COMMIT = 512


class Copy:
    """Its labels teach the stored windows again, and all else that it had learned becomes imported examples."""

    def __init__(self, old: OldModel, draft: Database, settings: Settings) -> None:
        counters = Counters(alarm=old.last_alarm, history_point=old.last_point)
        self._old, self._draft, self._change = old, draft, Change(old.id)
        self._state, self._learner = (
            ModelState(old.name, settings, draft, old.id, counters),
            replay.Learner(old),
        )
        self._model = self._state.pipeline.model
        self._model.setup, self._state.max_wait = self._learner.model.setup, self._learner.max_wait
        typed = {feature: feature for feature in self._model.setup.features}
        self._layouts = [tuple(typed.get(name, name) for name in names) for names in self._learner.layouts]

    def run(self) -> None:
        old, state, logbook = self._old, self._state, self._state.pipeline.logbook
        noted, ranges = old.alarms(), replay.ranges(old)
        state.timers.update(replay.streams(old, self._model.setup))
        streams = [*state.timers, *self._deleted_streams(noted, ranges)]
        for stream in streams:
            stream.prediction = stream.prediction and self._with_status(stream.prediction)
            self._copy_examples(stream)
            self._change.put(EXPIRED, SAMPLE_KIND, stream.id, -math.inf, stream.last_end or -math.inf)
        for _, stream_id, arrived, data in old.scan("position", "stream, arrived, data", "windows"):
            if chunk := old.chunk(data):
                self._put_windows(stream_id, chunk, arrived, live=True)
        self._copy_records(noted)
        self._commit()

        names = {stream.id: stream.name for stream in streams}
        logbook.restore(streams, [own for own in ranges if own.stream in names])
        for stream in streams:
            logbook.recount(stream)
        state.pipeline.import_model(self._learner.model, keep_scores=True)
        self._keep_scores_of_rows()
        for own in logbook.ranges.values():
            labels.put(self._change, own, names[own.stream])
        logbook.last_stream = max([0, *names, *(stream for _, stream, _ in noted)])
        logbook.last_label = state.counters.labels = old.last_label
        for number in set(range(1, old.last_label + 1)) - logbook.ranges.keys():
            labels.put_gap(self._change, number)
        state.save_streams(self._change, streams)
        state.save_model(self._change)
        state.save_counters(self._change)
        self._commit()

    def _deleted_streams(self, noted: list[Any], ranges: list[Range]) -> list[Stream]:
        """Only its alarms kept a deleted stream's name. With none, what it taught counts as imported."""
        names = {stream: alarm["stream"] for _, stream, alarm in noted}
        gone = sorted(
            ({own.stream for own in ranges} & names.keys()) - {own.id for own in self._state.timers}
        )
        deletions: Counter[str] = Counter()
        streams = []
        for number in gone:
            deletions[names[number]] += 1
            streams.append(Stream(number, names[number], deletions[names[number]]))
        return streams

    def _copy_examples(self, stream: Stream) -> None:
        """The labelled windows that outlived retention, or their stream, become stored windows again."""
        old, expired = self._old, self._old.read("first_end, last_end", "expired", "stream = ?", stream.id)
        for span in expired:
            self._change.put(EXPIRED, WINDOW_KIND, stream.id, *span)
        if not (expired or stream.deletions):
            return
        last = expired[0][1] if expired else math.inf
        rows = old.scan("last_end", "data", "examples", "stream = ? AND last_end <= ?", stream.id, last)
        singles = (chunk for _, data in rows if (chunk := old.chunk(data)))
        [(arrived,)] = old.read("arrived", "windows", "TRUE ORDER BY position LIMIT 1") or [(time.time(),)]
        for layout, alike in groupby(singles, lambda chunk: chunk.layout):
            for run in batched(alike, windows.WINDOWS_PER_ROW, strict=False):
                features, answers = (
                    np.concatenate([own.features for own in run]),
                    [own.predictions[0] for own in run],
                )
                bands = np.full((len(run), 2 * len(self._model.sensors)), np.nan)
                self._put_windows(stream.id, Chunk(layout, features, bands, answers), arrived, live=False)
                if stream.deletions:
                    stream.windows, stream.last_end = stream.windows + len(run), answers[-1]["end"]

    def _put_windows(self, stream: int, old: Chunk, arrived: float, live: bool) -> None:
        state, answers = self._state, [self._with_status(own) for own in old.predictions]
        layout = state.history.layout(self._change, self._layouts[old.layout])
        ends, (lows, highs) = np.array([own["end"] for own in answers], float), np.hsplit(old.bands, 2)
        chunk = windows.Chunk(ends, layout, old.features, lows, highs, to_json(answers))
        windows.put(self._change, state.counters, stream, state.history.grid, chunk, arrived, live)
        if len(self._change.rows) >= _ROWS_PER_COMMIT:
            self._commit()

    def _with_status(self, answer: Any) -> Any:
        if answer["label"] is None:
            status = "learning"
        elif answer["novel"]:
            status = "unknown"
        else:
            status = "normal" if class_key(answer["label"]) in self._model.healthy else "fault"
        return answer | {"anomaly": None, "status": status, "sensors": []}

    def _copy_records(self, noted: list[Any]) -> None:
        old, counters = self._old, self._state.counters
        alarms.from_format_1(self._change, noted)
        for number, point in old.read("id, point", "history"):
            self._change.put(HISTORY, number, point.encode())
        columns = "key_digest, request_digest, arrived, reply"
        for _, key, request, arrived, reply in old.scan("position", columns, "replies"):
            self._change.put(REPLIES, key, request, counters.reply_position, arrived, reply)
            counters.reply_position += timed.footprint(len(key) + len(request) + len(reply))
            if len(self._change.rows) >= _ROWS_PER_COMMIT:
                self._commit()

    def _keep_scores_of_rows(self) -> None:
        """Stored windows are scored afresh from their answers. The rest of the old counts stay as they were."""
        pipeline, pairs, healthy = self._state.pipeline, self._learner.pairs, self._model.healthy
        (job := pipeline.scores_job()).run()
        for outcome, count in job.scores.outcomes.items():
            pairs[outcome.truth, outcome.answer] -= count
        watching = not healthy.isdisjoint(self._model.spellings())
        for (truth, answer), count in (+pairs).items():
            flagged = answer not in healthy if watching and answer is not None else None
            pipeline.logbook.scorekeeper.rows.outcomes[
                Outcome(truth, answer, answer is not None, flagged)
            ] = count

    def _commit(self) -> None:
        self._draft.write(statements([self._change]))
        self._change = Change(self._old.id)
