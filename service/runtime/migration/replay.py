"""What a server of format 1 had in memory: its snapshots, and the journals that a kill left after them."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from service.runtime.timers import Timers
from service.store.format1 import LEARNER_JOURNAL, STREAM_JOURNAL, OldModel
from stream_fmm import archive
from stream_fmm.alarms import Watch
from stream_fmm.inputs import Batch, Label
from stream_fmm.model import Model
from stream_fmm.sensors import Setup
from stream_fmm.streams import Stream
from stream_fmm.teaching.classes import Key, class_key
from stream_fmm.teaching.labels import Range


class Learner:
    """`pairs` counts each true class with the answer that it got, and `layouts` name the stored windows' features."""

    def __init__(self, old: OldModel) -> None:
        state = old.learner()
        self.model, self.max_wait = Model.from_state(state["model"]), state["max_wait"]
        self.layouts = [tuple(names) for names in state["layouts"]]
        self.pairs: Counter[tuple[Key, Key | None]] = Counter()
        for truth, answer, count in state["scores"]:
            self._score([truth], [answer], count)
        for sequence, _, action, arguments in old.journal(LEARNER_JOURNAL):
            if sequence > old.snapshot:
                self._repeat(action, arguments)
        # As imports, the windows that labels still hold are told from the rest.
        self.model.imported += self.model.given.values()
        self.model.given = {}

    def _repeat(self, action: Any, arguments: list[Any]) -> None:
        match [action, *arguments]:
            case "learn_row", features, label, answer:
                self.model.learn([json.loads(features)], [label])
                self._score([label], [answer], 1)
            case "learn_windows", layout, features, ids, labels, answers:
                self.model.learn(Batch(self.layouts[layout], features), labels, ids.tolist())
                self._score(labels, answers, 1)
            case "forget", ids, labels, answers:
                self.model.forget(ids.tolist(), labels)
                self._score(labels, answers, -1)
            case "add_layout", names:
                self.layouts.append(tuple(names))

    def _score(self, truths: Sequence[Label], answers: Sequence[Label | None], count: int) -> None:
        for truth, answer in zip(truths, answers, strict=True):
            self.pairs[class_key(truth), None if answer is None else class_key(answer)] += count


def streams(old: OldModel, setup: Setup) -> dict[Stream, Timers]:
    """The windows that the journal closes again are stored already."""
    found, reached, timers = {}, {}, {}
    for number, sequence, data in old.scan("stream", "sequence, data", "streams"):
        state = archive.loads(data)
        stream = found[number] = Stream(
            number,
            state["name"],
            windows=state["windows"],
            first_start=state["first_start"],
            last_end=state["last_end"],
            prediction=json.loads(state["prediction"]),
            timed_out=set(state["timed_out"]),
            watch=Watch.from_state(state["watch"]),
            _aligner=state["aligner"][0],
        )
        reached[number] = sequence
        timers[stream] = Timers(*(state[name] for name in ("completed_at", "timed", "quiet", "backlog")))
    for sequence, number, action, arguments in old.journal(STREAM_JOURNAL):
        if sequence > reached.get(number, sequence):
            _repeat(found[number], timers[found[number]], setup, action, arguments)
    for stream in timers:
        if (closed := stream.aligner(setup).closed_until) is not None:
            stream.reached = closed
    return timers


def _repeat(stream: Stream, timers: Timers, setup: Setup, action: Any, arguments: list[Any]) -> None:
    match [action, *arguments]:
        case "ingest", (sensors, numbers), complete_until, now, limits:
            ingested = stream.aligner(setup).ingest(
                dict(_unpack(sensors, numbers)), complete_until, now, *limits
            )
            stream.timed_out.difference_update(ingested.heard)
            timers.note(bool(ingested.heard), ingested.backlog, complete_until is not None, now)
        case "stop_waiting", sensor, limit:
            timers.backlog = len(stream.aligner(setup).stop_waiting(sensor, limit)) >= limit
            stream.timed_out.add(sensor)
        case "observe", sightings, first_start, newest, _ if sightings:
            stream.windows += len(sightings)
            stream.first_start = (
                first_start if stream.first_start is None else min(first_start, stream.first_start)
            )
            stream.prediction, stream.last_end = json.loads(newest), sightings[-1][0]


def _unpack(sensors: list[Any], numbers: Any) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """`numbers` has each sensor's times, unless it gave only the first, and then its values."""
    for name, times, count in sensors:
        if times is None:
            times, numbers = numbers[:count], numbers[count:]
        yield name, (times, numbers[:count])
        numbers = numbers[count:]


def ranges(old: OldModel) -> list[Range]:
    """Any later label ended an open one. Now only an open one does, so such a label is given its end."""
    found, takeovers = [], dict[int, float]()
    rows = old.scan("id", "stream, start, sent_end, label, until", "labels")
    for number, stream, start, end, label, until in reversed(list(rows)):
        takeover = takeovers.get(stream, math.inf)
        if end is None and until < max(takeover, start):
            end = until
        elif end is None:
            takeovers[stream] = min(takeover, start)
        found.append(Range(number, stream, start, end, json.loads(label)))
    return found[::-1]
