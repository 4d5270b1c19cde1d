"""The river classifier that both learners are: it reads inputs, remembers them, and decides when to refit."""

import abc
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from river import base

from stream_fmm.archive import State, require
from stream_fmm.arrays import Floats, Ints, kernel
from stream_fmm.errors import InputError, LimitError
from stream_fmm.inputs import MAX_CLASSES, MAX_FEATURES, Batch, Features, Label, Rows
from stream_fmm.learning import format_1, frames
from stream_fmm.learning.columns import Columns, as_batch
from stream_fmm.learning.fitting import one_thread
from stream_fmm.learning.memory import UNLABELLED, Memory
from stream_fmm.learning.parsing import parse_id, parse_label
from stream_fmm.storable import Storable

_GROWTH_PER_FEATURE = 1 / 300
_CLASS_GROWTH = 3
_BLOCK_VALUES = 2**16
_LONGEST_INTERVAL = 1000
_NEW_FEATURE_ROWS = 8
_PLAIN_LABELS = frozenset({str, int, bool, np.int64, np.bool_, np.str_})


class Learner(base.Classifier, Storable):
    """Subclasses say how to absorb one row, how to refit from memory, and how to score rows."""

    _growth = 0.7
    """A refit is due once the rows have grown by this share, or by more if they are wide."""

    def __init__(self, memory: Memory, intervals: bool = False, max_classes: int = MAX_CLASSES) -> None:
        self._max_classes = min(max_classes, MAX_CLASSES)
        self._memory = memory
        self._columns = Columns(intervals)
        self._classes: list[Label] = []
        self._class_index: dict[Label | None, int] = {None: UNLABELLED}
        self._counts: list[int] = []
        self._class_due: list[int] = []
        self._time = 0
        self._due = 0
        self._fitted_at = 0
        self._run_label = UNLABELLED
        self._run_start = 0
        self._changes = 0

    @abc.abstractmethod
    def _absorb(self, table: Floats, label: int) -> int:
        """Let a table of one row take effect, and return the class that it got before that."""

    def _settle(self) -> None:
        """Finish the work on remembered rows that was put off. They are about to change or be saved."""

    @abc.abstractmethod
    def _refit(self, forgetting: bool) -> None:
        """Derive the model from memory again."""

    @abc.abstractmethod
    def _scores(self, table: Floats) -> Floats:
        """Above 0, with a row for each row and a column for each class. There is at least one class."""

    def _probabilities(self, scores: Floats) -> Floats:
        probabilities = np.empty(scores.shape)
        _normalise(scores, self.sharpness, probabilities)
        return probabilities

    @property
    def sharpness(self) -> float:
        """The power that turns scores into probabilities."""
        return 1.0

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def classes(self) -> list[Label]:
        """In the order that they first came."""
        return list(self._classes)

    @property
    def features(self) -> list[Hashable]:
        return list(self._columns.names)

    @property
    def counts(self) -> dict[Label, int]:
        """How many rows of each class were learned and not forgotten."""
        return {label: count for label, count in zip(self._classes, self._counts, strict=True) if count}

    @property
    def learned(self) -> int:
        """How many labelled rows were learned and not forgotten."""
        return sum(self._counts)

    def learn_one(self, x: Features, y: Label | None) -> None:
        """Learn from one input. `y=None` or NaN marks it as unlabelled."""
        if not self._learn_plain((x,), y):
            self.learn_rows((x,), (y,))

    def _learn_plain(self, rows: Rows, label: Label | None) -> list[Label | None] | None:
        """The quick way for one row that brings no new class or feature, and so needs no checks."""
        index = self._class_index.get(label) if type(label) in _PLAIN_LABELS else None
        if index is None or (table := self._columns.plain_table(rows)) is None:
            return None
        return [self._learn_row(table, index, 0)]

    def learn_many(self, X: Any, y: Iterable[Label | None], ids: Sequence[int] | None = None) -> None:
        """The same as `learn_one` on each row of a data frame, 2-D array or list of mappings.

        `ids`, whole numbers other than 0, are for `forget`. If any row is bad, none is learned.
        """
        self.learn_rows(frames.read(X, self._columns.index), list(y), ids)

    def learn_rows(
        self, rows: Rows, labels: Sequence[Label | None], ids: Sequence[int] | None = None
    ) -> list[Label | None]:
        """Returns the answer that each row got just before it was learned."""
        if ids is None and len(rows) == len(labels) == 1 and (quick := self._learn_plain(rows, labels[0])):
            return quick
        ids, labels = _checked_ids(ids, len(labels)), self._checked_labels(rows, labels)
        answers: list[Label | None] = []
        width = len(self._columns)
        for table in self._columns.admit(rows):
            if len(self._columns) > width:
                width = len(self._columns)
                self._memory.widen(width)
                self._due = min(self._due, self._time + max(_NEW_FEATURE_ROWS, self._interval() // 8))
            for done, row in enumerate(table[:, None], len(answers)):
                answers.append(self._learn_row(row, self._index_of(labels[done]), ids[done]))
        return answers

    def _checked_labels(self, rows: Rows, labels: Sequence[Label | None]) -> list[Label | None]:
        if len(rows) != len(labels):
            raise InputError(f"got {len(rows)} rows and {len(labels)} labels: give one of each")
        labels = [parse_label(label) for label in labels]
        total = len(self._classes) + len(set(labels) - self._class_index.keys())
        if total > self._max_classes:
            raise LimitError(f"the model would have {total} classes and the limit is {self._max_classes}")
        return labels

    def check_rows(
        self, rows: Rows, labels: Sequence[Label | None], ids: Sequence[int] | None = None
    ) -> None:
        """Raise what `learn_rows` would, and change nothing."""
        _checked_ids(ids, len(labels))
        self._checked_labels(rows, labels)
        if self._columns.plain_table(rows) is None:
            self._columns.arrivals(as_batch(rows))

    def refit_due(self, rows: Rows, labels: Sequence[Label | None]) -> bool:
        """Whether learning these rows may refit, which takes far longer than learning a row. False is certain."""
        if self._time + len(rows) > self._due:
            return True
        if len(rows) > _NEW_FEATURE_ROWS and self._columns.plain_table(rows) is None:
            return True
        for label in map(parse_label, set(labels)):
            index = self._class_index.get(label)
            if index is None or (
                label is not None and self._counts[index] + len(rows) >= self._class_due[index]
            ):
                return True
        return False

    def fit_rows(self, rows: Rows, labels: Sequence[Label | None]) -> Self:
        """Learn these rows and no others, with one refit. The same rows and settings always give the same model."""
        fresh = self.clone()
        labels = fresh._checked_labels(rows, labels)
        table = fresh._columns.admit_whole(as_batch(rows))
        indices = np.array([fresh._index_of(label) for label in labels], np.int64)
        fresh._counts = np.bincount(indices - UNLABELLED)[1:].tolist()
        fresh._time = fresh._run_start = len(indices)
        fresh._changes = 1 + int(np.count_nonzero(np.diff(indices)))
        fresh._memory.fill(table, indices)
        fresh._run_refit(forgetting=True)
        self.__dict__ = fresh.__dict__
        return self

    def rename_class(self, old: Label, new: Label) -> None:
        """Give a class another name. If that one is taken, the two classes merge, which costs a refit."""
        if old not in self._classes or parse_label(new) is None:
            raise InputError(f"cannot rename {old!r} to {new!r}: name a known class and give it a label")
        source = self._class_index[old]
        target = self._class_index.get(new, source)
        if target == source:
            self._set_classes([new if label == old else label for label in self._classes], self._counts)
            return
        self._settle()
        self._memory.labels[self._memory.labels == source] = target
        self._counts[target] += self._counts[source]
        self._refit_remaining(np.array(self._counts))

    def _index_of(self, label: Label | None) -> int:
        if label is not None and label not in self._class_index:
            self._class_index[label] = len(self._classes)
            self._classes.append(label)
            self._counts.append(0)
            self._class_due.append(1)
        return self._class_index[label]

    def _learn_row(self, table: Floats, label: int, row_id: int) -> Label | None:
        time = self._time
        if label != self._run_label:
            self._run_label, self._run_start = label, time
            self._changes += 1
        class_is_due = False
        if label != UNLABELLED:
            self._counts[label] += 1
            class_is_due = self._counts[label] >= self._class_due[label]
        answer = self._absorb(table, label)
        self._memory.append(table, (label, row_id, time, time - self._run_start))
        self._time = time + 1
        if class_is_due or time >= self._due:
            self._settle()
            self._run_refit(forgetting=False)
        return None if answer == UNLABELLED else self._classes[answer]

    def _interval(self) -> int:
        """Rows between refits. It grows with what is known and with the cost of a refit, up to a limit."""
        width = len(self._columns)
        growth = self._growth + _GROWTH_PER_FEATURE * width
        return min(int(self._time * min(growth, 1)), _LONGEST_INTERVAL + 2 * width)

    def _run_refit(self, forgetting: bool) -> None:
        """A class is due a refit once it has grown severalfold, so that a new fault gets its own axis early."""
        self._memory.thin()
        with one_thread():
            self._refit(forgetting)
        self._fitted_at = self._time
        self._due = self._time + 1 + self._interval()
        growth = _CLASS_GROWTH + _GROWTH_PER_FEATURE * len(self._columns)
        self._class_due = [int(count * growth) for count in self._counts]

    def forget(self, ids: Sequence[int], labels: Sequence[Label]) -> None:
        """Take back the rows that were learned with these ids and labels. A class with no rows left goes."""
        known = [
            (int(i), self._class_index[y]) for i, y in zip(ids, labels, strict=True) if y in self._classes
        ]
        if not known:
            return
        row_ids, indices = zip(*known, strict=True)
        self._settle()
        memory = self._memory
        memory.keep(~memory.matching(row_ids, indices))
        self._refit_remaining(self._counts - np.bincount(indices, minlength=len(self._classes)))

    def _refit_remaining(self, counts: Ints) -> None:
        """Drop the classes that have no rows left in memory, and refit."""
        memory = self._memory
        remembered = np.bincount(memory.labels - UNLABELLED, minlength=len(self._classes) + 1)[1:]
        counts = np.maximum(counts, remembered)
        left = np.flatnonzero(remembered).tolist()
        renumbered = np.full(len(self._classes) + 1, UNLABELLED)
        renumbered[left] = range(len(left))
        memory.labels[:] = renumbered[memory.labels]
        self._set_classes([self._classes[i] for i in left], counts[left].tolist())
        self._run_label, self._run_start = UNLABELLED, self._time
        self._run_refit(forgetting=True)

    def remembered(self) -> tuple[Batch, list[Label | None], list[int]]:
        """The rows in memory, with their labels and ids, as `learn_rows` takes them."""
        labels = [
            None if index == UNLABELLED else self._classes[index] for index in self._memory.labels.tolist()
        ]
        return (
            Batch(tuple(self._columns.names), self._memory.values.copy()),
            labels,
            self._memory.ids.tolist(),
        )

    def remembered_runs(self) -> list[int]:
        """For each row of `remembered`, a number that it shares with the rows of its run of equal labels."""
        return list(self._memory.runs.tolist())

    def _set_classes(self, classes: list[Label], counts: list[int]) -> None:
        self._classes, self._counts = classes, counts
        self._class_index = {None: UNLABELLED} | {label: index for index, label in enumerate(classes)}

    def _blocks(self, rows: Rows) -> Iterable[Floats]:
        """Rows laid out a block at a time, which bounds the memory and stays in the processor's cache."""
        if len(rows) == 1:
            return (self._columns.table(rows),)
        step = _BLOCK_VALUES // (len(self._columns) + len(self._classes) + 1)
        return (self._columns.table(rows[start : start + step]) for start in range(0, len(rows), step))

    def _all_scores(self, rows: Rows) -> Floats:
        scores, done = np.empty((len(rows), len(self._classes))), 0
        for table in self._blocks(rows):
            if self._classes:
                scores[done : done + len(table)] = self._scores(table)
            done += len(table)
        return scores

    def score_rows(self, rows: Rows) -> Floats:
        """The log score of each row for each of `classes`, before calibration. Only differences in a row count."""
        return np.log(self._all_scores(rows))

    def probability_rows(self, rows: Rows) -> list[dict[Label, float]]:
        if not self._classes:
            return [{} for table in self._blocks(rows) for _ in table]
        blocks = (self._probabilities(self._scores(table)).tolist() for table in self._blocks(rows))
        return [dict(zip(self._classes, shares, strict=True)) for block in blocks for shares in block]

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        return self.probability_rows((x,))[0]

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        table = self._columns.table((x,))
        return self._classes[self._scores(table).argmax()] if self._classes else None

    def predict_many(self, X: Any) -> Any:
        """A label for each row: a series for a data frame, and otherwise a list."""
        return frames.labels_like(X, self.predict_rows(frames.read(X, self._columns.index)))

    def predict_rows(self, rows: Rows) -> Sequence[Label | None]:
        labels: list[Label | None] = []
        for table in self._blocks(rows):
            if not self._classes:
                return [None] * len(rows)
            labels += map(self._classes.__getitem__, self._scores(table).argmax(axis=1).tolist())
        return labels

    def predict_proba_many(self, X: Any) -> Any:
        """A column for each class: a data frame for a data frame, and otherwise a list of dicts."""
        scores = self._all_scores(frames.read(X, self._columns.index))
        return frames.probabilities_like(
            X, self._probabilities(scores) if self._classes else scores, self._classes
        )

    def state(self) -> State:
        self._settle()
        settings = self._get_params().items()
        return {
            "settings": {name: list(v.items()) if isinstance(v, Mapping) else v for name, v in settings},
            "names": self._columns.state(),
            "classes": list(self._classes),
            "counts": list(self._counts),
            "class_due": list(self._class_due),
            "clock": [
                self._time,
                self._due,
                self._fitted_at,
                self._run_label,
                self._run_start,
                self._changes,
            ],
            "memory": self._memory.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "names" not in state:
            state = format_1.upgraded(state)
        settings: State = {
            name: dict(v) if isinstance(v, list) else v for name, v in state["settings"].items()
        }
        learner = cls(**settings)
        learner._restore(state)
        return learner

    def _restore(self, state: State) -> None:
        self._columns.restore(state["names"])
        self._set_classes(list(state["classes"]), [int(count) for count in state["counts"]])
        self._class_due = [int(count) for count in state["class_due"]]
        self._time, self._due, self._fitted_at, self._run_label, self._run_start, self._changes = map(
            int, state["clock"]
        )
        classes = len(self._classes)
        require(classes == len(self._counts) == len(self._class_due) == len(self._class_index) - 1)
        require(
            all(isinstance(label, str | int) for label in self._classes) and min(self._counts, default=1) > 0
        )
        require(classes <= MAX_CLASSES and len(self._columns.index) == len(self._columns) <= MAX_FEATURES)
        self._memory.restore(state["memory"], len(self._columns), classes)


@kernel
def _normalise(scores: Floats, power: float, probabilities: Floats) -> None:
    for i in range(len(scores)):
        top = total = 0.0
        for label in range(scores.shape[1]):
            top = max(top, scores[i, label])
        for label in range(scores.shape[1]):
            probabilities[i, label] = (scores[i, label] / top) ** power
            total += probabilities[i, label]
        for label in range(scores.shape[1]):
            probabilities[i, label] /= total


def _checked_ids(ids: Sequence[int] | None, count: int) -> list[int]:
    if ids is not None and len(ids) != count:
        raise InputError(f"got {count} labels and {len(ids)} ids: give one of each")
    return [0] * count if ids is None else list(map(parse_id, ids))
