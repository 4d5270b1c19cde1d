"""A model's streams and their labels. Each change here leaves the model to be derived again."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from stream_fmm.arrays import Flags, Floats
from stream_fmm.errors import InputError, NotFoundError
from stream_fmm.history import History, within
from stream_fmm.inputs import Batch, Label
from stream_fmm.model import Model
from stream_fmm.scoring import Scorekeeper
from stream_fmm.streams import Stream, windows_in
from stream_fmm.teaching import knowledge
from stream_fmm.teaching.classes import Key, class_key
from stream_fmm.teaching.examples import Episode, stack
from stream_fmm.teaching.labels import Range, Span, overlay, spans_of, untils
from stream_fmm.teaching.window_ids import window_ids


class Relabelled(NamedTuple):
    """A label as it now stands, with how many windows the change taught and how many it took out."""

    range: Range
    windows: int
    unlearned: int


class Logbook:
    """`streams` has the live ones by name, and `by_id` the deleted ones with labels too.

    `ranges` has every label ever sent, oldest first. A change checks first, and changes nothing if it raises.
    """

    def __init__(self, model: Model, history: History) -> None:
        self.model, self.history = model, history
        self.streams: dict[str, Stream] = {}
        self.by_id: dict[int, Stream] = {}
        self.ranges: dict[int, Range] = {}
        self.last_stream = self.last_label = 0
        self.scorekeeper = Scorekeeper()

    def restore(self, streams: Iterable[Stream], ranges: Iterable[Range]) -> None:
        for stream in streams:
            self.add_stream(stream)
        for own in sorted(ranges):
            self.ranges[own.id], self.last_label = own, max(own.id, self.last_label)
            self.by_id[own.stream].ranges.append(own)
        self.model.labelled = Counter()
        for stream in self.by_id.values():
            self.model.labelled.update(stream.class_counts())
        self.spell()

    def draft(self, name: str) -> Stream:
        """The stream of this name, or a new one that counts only once it has been added."""
        return self.streams.get(name) or Stream(self.last_stream + 1, name)

    def add_stream(self, stream: Stream) -> None:
        self.by_id[stream.id], self.last_stream = stream, max(stream.id, self.last_stream)
        if not stream.deletions:
            self.streams[stream.name] = stream

    def delete_stream(self, name: str) -> Stream:
        """Its labels stay in force, and can still be changed."""
        stream = self.streams.pop(name)
        stream.retire(1 + max(own.deletions for own in self.by_id.values() if own.name == name))
        if not stream.ranges:
            del self.by_id[stream.id]
        self.model.stale |= bool(stream.spans)
        return stream

    def label(
        self, name: str, start: float, end: float | None, label: Label, note: str | None, now: float | None
    ) -> Relabelled:
        stream, [spelled] = self.draft(name), self.model.spell([label])
        if spelled is None:
            raise InputError("label: give the class as text, a whole number or a bool")
        own = Range(
            self.last_label + 1, stream.id, start, end, self._as_sent(label, spelled), note, now
        ).checked()
        spans = list(stream.spans)
        overlay(spans, own, self._window, stream.ranges)
        counts = self._respan(stream, spans)
        self.add_stream(stream)
        stream.ranges.append(own)
        self.ranges[own.id], self.last_label = own, own.id
        if class_key(spelled) not in self.model.names:
            self.spell()
        return Relabelled(own, *counts)

    def edit(self, number: int, now: float | None, **fields: Any) -> Relabelled:
        """Change any of a label's `start`, `end`, `label`, `note` and `deleted`. It keeps its place in the order."""
        if (old := self.ranges.get(number)) is None or (old.deleted and fields.get("deleted", True)):
            raise NotFoundError(
                f"there is no label {number}" + (": it is deleted, so restore it first" if old else "")
            )
        stream, new = self.by_id[old.stream], old._replace(changed=now, **fields)
        if not new.deleted:
            new = new._replace(label=self._as_sent(new.label, self.model.spell([new.label])[0])).checked()
        ranges = [new if own.id == number else own for own in stream.ranges]
        counts = self._respan(stream, spans_of(ranges, self._window))
        stream.ranges, self.ranges[number] = ranges, new
        self.spell()
        was, now_key = class_key(old.label), class_key(new.label)
        if (
            was != now_key
            and was not in self.model.names
            and (was in self.model.healthy) == (now_key in self.model.healthy)
        ):
            self._note_rename(was, now_key)  # its last label was edited, which renames a class
        return Relabelled(new, *counts)

    def rename_class(self, old: Label, new: Label, now: float | None) -> list[Range]:
        """Rename a class, or merge it into another. Returns the labels that changed, deleted ones too."""
        model, was, key = self.model, class_key(old), class_key(new)
        new = new.strip() if isinstance(new, str) else new
        names = model.spellings()
        if was not in names:
            raise NotFoundError(f"there is no class {old!r}")
        if key != was and key in names:
            new = names[key]
        elif was in model.healthy and key not in model.healthy:
            model.normal = (*model.normal, new)
        changed = [
            r._replace(label=new, changed=now) for r in self.ranges.values() if class_key(r.label) == was
        ]
        self.ranges.update((own.id, own) for own in changed)
        for stream in map(self.by_id.__getitem__, {own.stream for own in changed}):
            stream.ranges = [self.ranges[own.id] for own in stream.ranges]
            stream.counts = {
                s._replace(key=key) if s.key == was else s: stream.counts[s] for s in stream.spans
            }
            stream.spans = list(stream.counts)
        for stream in self.streams.values():
            stream.watch.rename_class(names[was], new)
        model.labelled[key] += model.labelled.pop(was, 0) if key != was else 0
        model.rename_class(old, new)
        self.spell()
        self._note_rename(was, key)
        return changed

    def recount(self, stream: Stream) -> None:
        """Lay a stream's labels over its stored windows afresh, as after a migration or with another window."""
        self.model.labelled.subtract(stream.class_counts())
        stream.spans, stream.counts = [], {}
        self._respan(stream, spans_of(stream.ranges, self._window))

    def adopt_knowledge(self, other: Model, keep_scores: bool = False) -> None:
        """Take another model's knowledge in place of all that this one's labels do not teach."""
        model, episodes = self.model, [*other.taught.values(), *other.imported]
        labelled = knowledge.spelled([own.label for own in self.ranges.values() if not own.deleted])
        other.spell(labelled.values())
        model.imported = knowledge.without(episodes, self._already_labelled(episodes))
        model.given, model.rows, model.names = dict(other.given), other.rows, other.names | labelled
        self.spell()
        if not keep_scores:
            self.scorekeeper = Scorekeeper(replaced=self._last_ends())

    def until(self, own: Range) -> float:
        """Where a label really ends: infinity while it is open."""
        if own.end is not None or (ranges := self.by_id[own.stream].ranges)[-1].id == own.id:
            return math.inf if own.end is None else own.end
        return untils([other for other in ranges if other.id >= own.id])[0]

    def spelling(self, label: Label) -> Label:
        return self.model.names.get(class_key(label), label)

    @property
    def _window(self) -> float:
        """Until a model knows its window it has none to label, and any length will do."""
        return self.model.window or 1.0

    @staticmethod
    def _as_sent(label: Any, spelled: Any) -> Label:
        """A label keeps its own spelling, which the class takes if the older labels go."""
        own: Label = (
            label.strip() if isinstance(label, str) else label if type(label) in (int, bool) else spelled
        )
        return own

    def _respan(self, stream: Stream, spans: list[Span]) -> tuple[int, int]:
        """Give a stream other spans. Returns how many windows gained a class, and how many lost one."""
        gone, new = sorted(stream.counts.keys() - spans), sorted(set(spans) - stream.counts.keys())
        ends = np.empty(0)
        if stream.windows and (changed := gone + new):
            ends = self.history.ends(stream.id, min(s.low for s in changed), max(s.high for s in changed))
        numbers: dict[Key, int] = {}
        before, after = np.zeros((2, len(ends)), np.int16)
        for classes, own in ((before, gone), (after, new)):
            for span in own:
                classes[slice(*np.searchsorted(ends, span[:2]))] = numbers.setdefault(
                    span.key, len(numbers) + 1
                )
        for span in gone:
            self.model.labelled[span.key] -= stream.counts.pop(span)
        for span, count in zip(new, windows_in(new, ends), strict=True):
            stream.counts[span] = count
            self.model.labelled[span.key] += count
        stream.spans, self.model.stale = spans, True
        differs = before != after
        return int(np.count_nonzero(after[differs])), int(np.count_nonzero(before[differs]))

    def spell(self) -> None:
        """A class is spelled as its import or rows have it, and otherwise as its oldest label in force."""
        model = self.model
        brought = [model.names[episode.key] for episode in (*model.imported, *model.given.values())]
        labels = [own.label for own in self.ranges.values() if not own.deleted]
        rows = knowledge.spelled(model.rows.classifier.classes)
        model.names = {
            key: rows.get(key, label) for key, label in knowledge.spelled(brought + labels).items()
        }
        model.stale = True

    def _note_rename(self, old: Key, new: Key) -> None:
        if old != new:
            self.scorekeeper = self.scorekeeper.renamed(old, new, self._last_ends())

    def _last_ends(self) -> dict[int, float]:
        return {own.id: own.last_end for own in self.by_id.values() if own.last_end is not None}

    def _already_labelled(self, episodes: list[Episode]) -> list[Flags]:
        """Which rows are copies of windows that a label here holds, and must go when that label goes."""
        ids = np.concatenate([np.empty(0, np.int64), *(episode.ids for episode in episodes)])
        values, copies = (
            stack([e.batch for e in episodes], self.model.setup.features).values,
            np.zeros(len(ids), bool),
        )
        order = np.argsort(ids)
        for stream in self.by_id.values() if len(ids) else ():
            for ends, batch in self._stored_copies(stream, ids):
                own, stored = window_ids(stream.name, ends), stack([batch], self.model.setup.features).values
                firsts, stops = (np.searchsorted(ids, own, side, order) for side in ("left", "right"))
                for row, first, stop in zip(stored, firsts, stops, strict=True):
                    rows = order[first:stop]
                    copies[rows] |= ~(np.abs(values[rows] - row) > 1e-6 * np.abs(row)).any(axis=1)
        return np.split(copies, np.cumsum([len(episode.ids) for episode in episodes]))[:-1]

    def _stored_copies(self, stream: Stream, ids: Any) -> Iterable[tuple[Floats, Batch]]:
        if not any(stream.counts.values()):
            return ()
        ends = self.history.ends(stream.id, stream.spans[0].low, stream.spans[-1].high)
        ends = ends[within(ends, stream.spans) & np.isin(window_ids(stream.name, ends), ids)]
        return self.history.features(stream.id, ends) if len(ends) else ()
