"""Find a few short rules that give the answers which a model gives.

Rules that still hold are kept. Then each class's remaining rows are covered a rule at a time: a box starts as the
whole space, and is contracted on one feature after another until hardly any row in it gets another answer.
"""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Flags, Floats, Ints, kernel
from stream_fmm.inputs import Batch, Label
from stream_fmm.learning.columns import ABSURD, typed
from stream_fmm.learning.scale import quantiles
from stream_fmm.rules.probes import probes
from stream_fmm.rules.ruleset import RuleSet, meeting

MAX_CONDITIONS = 6
_GROW_TO, _ACCEPT, _KEEP = 0.985, 0.96, 0.92
"""The precision at which a rule stops growing, that a new one needs, and that an old one needs."""
_LEAST_GAIN = 0.01
"""The share of its class's rows that a rule must be the first to cover."""
_MOST_RULES, _FEWEST_TRIES, _MOST_TRIES = 300, 4, 40
_MOST_EXAMPLES, _MOST_FEATURES = 3000, 160
_PROBES, _PROBE_VALUES, _PROBES_EACH = (2000, 6000), 2**20, 10
_PLAIN_BONUS = 1.1
"""A sensor's mean reads best, so another of its statistics must tell this much more to be used instead."""
_BLOCK_VALUES = 2**19
_MOST_STEPS = 254

Codes = NDArray[np.uint8]
Counts = NDArray[np.int32]
"""For each feature and step, the rows of other classes and those of the rule's own."""
type Vary = Callable[[Floats, Ints, np.random.Generator], None]


class Box(NamedTuple):
    label: int
    columns: Ints
    low: Floats
    high: Floats


def induce(
    examples: Batch,
    truths: Ints,
    classes: list[Label],
    answer: Callable[[Floats, Ints], Ints],
    previous: RuleSet,
    vary: Vary = lambda made, origins, random: None,
) -> RuleSet:
    """`truths` number the examples' classes, or are -1.

    `answer` gives the model's class for rows, and is told from which example each was made. `vary` may change
    the made-up rows and their origins in place.
    """
    if not classes:
        return RuleSet.of_boxes(list(map(str, examples.names)), [], *_table([], [], []))
    names, random = list(map(str, examples.names)), np.random.default_rng(0)
    chosen = sample(truths)
    values, truths = examples.values[chosen], truths[chosen]
    values[~(np.abs(values) < ABSURD)] = np.nan
    count = int(np.clip(min(_PROBE_VALUES // max(len(names), 1), _PROBES_EACH * len(values)), *_PROBES))
    made, origins = probes(values, truths, count + count // 3, random)
    vary(made, origins := chosen[origins], random)
    rows, origins = np.vstack([values, made]), np.r_[chosen, origins]
    answers = np.empty(len(rows), np.int64)
    for block in np.array_split(np.argsort(origins, kind="stable"), rows.size // _BLOCK_VALUES + 1):
        answers[block] = answer(rows[block], origins[block])
    rows, known, used = np.asfortranarray(rows), len(values), len(values) + count
    search = _Search(rows[:used], answers[:used], known, examples, len(classes))
    old = list(_carried(previous, names, classes))
    boxes = [box for label in range(len(classes)) for box in search.cover(label, old)]
    rules = RuleSet.of_boxes(names, classes, *_table(boxes, names, classes))
    tests = np.r_[:known, used : len(rows)]
    return rules.measured(rows[:known], truths, np.asfortranarray(rows[tests]), answers[tests])


def sample(truths: Ints) -> Ints:
    """The examples to work on. The largest classes give way."""
    order = np.random.default_rng(0).permutation(len(truths))
    order = order[np.argsort(truths[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(truths[order], truths[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:_MOST_EXAMPLES]])


def _carried(previous: RuleSet, names: list[str], classes: list[Label]) -> Iterator[Box]:
    """The earlier rules whose class and features are still there."""
    place = {name: column for column, name in enumerate(names)}
    moved = np.array([place.get(name, -2) for name in previous.names] + [-1])
    for label, columns, low, high in zip(
        previous.labels, previous.columns, previous.low, previous.high, strict=True
    ):
        if previous.classes[label] in classes and -2 not in moved[columns]:
            yield Box(classes.index(previous.classes[label]), moved[columns], low, high)


def _table(
    boxes: Sequence[Box], names: list[str], classes: list[Label]
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """Ids, labels, columns and bounds. An id is a digest of what the rule says, so it never says anything else."""
    ids = []
    for label, columns, low, high in boxes:
        terms = zip(columns.tolist(), low.tolist(), high.tolist(), strict=True)
        meaning = classes[label], sorted((names[column], *ends) for column, *ends in terms if column >= 0)
        ids.append(int.from_bytes(blake2b(ascii(meaning).encode(), digest_size=6).digest()))
    shape = len(boxes), MAX_CONDITIONS
    return (
        np.array(ids, np.int64),
        np.array([box.label for box in boxes], np.int64),
        np.array([box.columns for box in boxes], np.int64).reshape(shape),
        np.array([box.low for box in boxes]).reshape(shape),
        np.array([box.high for box in boxes]).reshape(shape),
    )


class _Search:
    """The first `known` rows are examples, and the others probes. Each feature is cut into steps once."""

    def __init__(self, rows: Floats, answers: Ints, known: int, examples: Batch, classes: int) -> None:
        self._rows, self._answers = rows, answers
        self._tries = min(max(_MOST_RULES // classes, _FEWEST_TRIES), _MOST_TRIES)
        self._columns = _telling_columns(rows[:known], answers[:known])
        self._missing = steps = min(max(8 * classes, 48), _MOST_STEPS)
        marks = quantiles(rows[:: len(rows) // 2000 + 1, self._columns], np.linspace(0, 1, steps))
        self._cuts = [_round_cuts(column) for column in marks.T]
        self._codes = np.empty((len(rows), len(self._columns)), np.uint8)
        for place, (column, cuts) in enumerate(zip(self._columns, self._cuts, strict=True)):
            self._codes[:, place] = np.where(
                np.isnan(rows[:, column]), self._missing, cuts.searchsorted(rows[:, column])
            )
        self._steps = np.array([len(cuts) for cuts in self._cuts], np.int64)
        plain = [typed(examples.names[column]).statistic in ("mean", "") for column in self._columns]
        self._merits = np.where(plain, _PLAIN_BONUS, 1.0)

    def cover(self, label: int, old: Sequence[Box]) -> list[Box]:
        own = self._answers == label
        least, left, boxes = max(_LEAST_GAIN * np.count_nonzero(own), 1), own.copy(), []
        counts = self._counted(np.arange(len(own)), own)

        def drop(met: Flags) -> None:
            _count(self._codes, np.flatnonzero(met & left), own, -1, counts)
            left[met] = False

        def take(box: Box, precision: float, least: float) -> Flags:
            met = meeting(*box[1:], self._rows)
            holds = np.count_nonzero(met & own) >= precision * np.count_nonzero(met)
            if holds and np.count_nonzero(met & left) >= least:
                boxes.append(box)
                drop(met)
            return met

        for box in old:
            if box.label == label:
                take(box, _KEEP, max(least / 4, 1))
        for _ in range(self._tries):
            if len(boxes) >= self._tries or np.count_nonzero(left) < least:
                break
            drop(take(self._grow(label, own, np.flatnonzero(left | ~own), counts.copy()), _ACCEPT, least))
        return boxes

    def _counted(self, rows: Ints, own: Flags) -> Counts:
        counts = np.zeros((len(self._steps), self._missing + 1, 2), np.int32)
        _count(self._codes, rows, own, 1, counts)
        return counts

    def _grow(self, label: int, own: Flags, rows: Ints, counts: Counts) -> Box:
        box = Box(label, np.full(MAX_CONDITIONS, -1), *np.full((2, MAX_CONDITIONS), [[-np.inf], [np.inf]]))
        merits, used = self._merits, list[int]()
        while (hits := int(own[rows].sum())) < _GROW_TO * len(rows):
            place, step, above = _best_cut(counts, hits, len(rows), self._steps, merits)
            if place < 0:
                break
            used += [place] * (place not in used)
            box.columns[used.index(place)] = self._columns[place]
            (box.low if above else box.high)[used.index(place)] = self._cuts[place][step]
            codes = self._codes[rows, place]
            inside = (codes > step) & (codes != self._missing) if above else codes <= step
            if 2 * np.count_nonzero(inside) < len(rows):
                counts = self._counted(rows[inside], own)
            else:
                _count(self._codes, rows[~inside], own, -1, counts)
            rows = rows[inside]
            if len(used) == MAX_CONDITIONS and merits is self._merits:
                merits = np.zeros(len(merits))
                merits[used] = self._merits[used]
        return box


def _telling_columns(values: Floats, answers: Ints) -> Ints:
    """Of very many, those on which some class stands farthest from the others, each class choosing in turn."""
    if values.shape[1] <= _MOST_FEATURES:
        return np.arange(values.shape[1])
    low, middle, high = quantiles(values[:: len(values) // 400 + 1], np.array([0.1, 0.5, 0.9]))
    scaled = np.nan_to_num(np.tanh((values - middle) / (high - low + 1 / ABSURD)))
    distances = [
        np.abs(scaled[answers == label].mean(axis=0) - scaled.mean(axis=0)) for label in np.unique(answers)
    ]
    ranks = np.argsort(np.argsort(-np.array(distances) / (scaled.std(axis=0) + 1e-9), axis=1), axis=1).min(
        axis=0
    )
    return np.sort(np.argsort(ranks, kind="stable")[:_MOST_FEATURES])


def _round_cuts(marks: Floats) -> Floats:
    """Between each two different marks, a number with few digits."""
    gaps = np.diff(marks)
    middles, places = (marks[1:] - gaps / 2)[gaps > 0], np.ceil(-np.log10(gaps[gaps > 0] / 2))
    return np.unique(
        [round(middle, int(digits)) + 0.0 for middle, digits in zip(middles.tolist(), places, strict=True)]
    )


@kernel
def _count(codes: Codes, rows: Ints, own: Flags, sign: int, counts: Counts) -> None:
    for row in rows:
        side = np.uint8(own[row])
        for place in range(len(counts)):
            counts[place, codes[row, place], side] += sign


@kernel
def _best_cut(counts: Counts, hits: int, rows: int, steps: Ints, merits: Floats) -> tuple[int, int, bool]:
    """The feature, step and side that keep most of the class's rows for the precision won (FOIL's gain)."""
    best, most, before = (-1, 0, False), 1e-9, np.log(hits / rows)
    for place in range(len(steps)):
        for above in (False, True):
            inside = outside = 0
            for k in range(steps[place] if merits[place] else 0):
                step = steps[place] - k if above else k
                inside += counts[place, step, 1]
                outside += counts[place, step, 0]
                # The logarithm is at most this, which spares working most of them out.
                bound = min(-before, inside * rows / ((inside + outside + 1e-9) * hits) - 1)
                if inside * bound * merits[place] > most:
                    gain = inside * (np.log(inside / (inside + outside)) - before) * merits[place]
                    if gain > most:
                        best, most = (place, step - above, above), gain
    return best
