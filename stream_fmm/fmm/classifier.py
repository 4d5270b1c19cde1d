"""The fuzzy min-max classifier that users call."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from stream_fmm.archive import State, require
from stream_fmm.arrays import Floats, Ints
from stream_fmm.fmm.boxes import ID
from stream_fmm.fmm.input_axes import InputAxes
from stream_fmm.fmm.novelty import Envelopes
from stream_fmm.fmm.scorer import BoxScorer
from stream_fmm.inputs import Batch, Features, Label, Rows
from stream_fmm.learning.fitting import one_thread
from stream_fmm.results import Explanation, Prediction, Rule
from stream_fmm.rules import RuleReader, RuleSet, Units, induce, nothing_learned


class FPRFMMClassifier(BoxScorer):
    """A fuzzy min-max network: an input goes to the class whose hyperboxes it belongs to most.

    It takes raw units, intervals, missing values, and features and classes that first appear mid-stream.

    Parameters
    ----------
    theta
        The largest side of a box at the start. On learned axes, 1 is a row's typical distance from its class's mean.
    theta_floor
        What Θ decays towards. By default it is half of `theta`.
    decay
        The share of Θ's excess over its floor that is left after each row. 1 turns decay off.
    gamma
        How fast membership falls with distance: one number, or one for each feature (1 for those left out).
    max_boxes
        The hard budget of boxes. Each class needs at least one.
    prune_below
        Boxes whose confidence factor is at most this are dropped at each refit. None drops none.
    contraction
        Whether boxes of different classes are cut apart when they overlap.
    memory
        How many rows are kept for each class, to derive axes and boxes from.
    axes
        "learned", or "input" for boxes on the features themselves, as in the paper.
    bounds
        With `axes="input"`, the `(low, high)` of each feature that does not already run from 0 to 1.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), FPRFMMClassifier(), metrics.Accuracy())
    >>> bool(score.get() > 0.88)
    True
    """

    _rules = RuleSet.empty()
    _rules_time: int | None = 0
    """When the rules were made, or None if there has been a refit since. Only those who need them make them."""

    @cached_property
    def _envelopes(self) -> Envelopes:
        return Envelopes()

    def _settle(self) -> None:
        self._envelopes.catch_up(self._memory)

    def _refit(self, forgetting: bool) -> None:
        super()._refit(forgetting)
        self._envelopes.refit(self._memory, self._columns, len(self._classes))
        self._rules_time = None

    def prune(self) -> None:
        super().prune()
        self._rules_time = None

    def rename_class(self, old: Label, new: Label) -> None:
        super().rename_class(old, new)
        self._rules_time = None

    def answer_rows(self, rows: Rows, explain: bool = False, units: Units | None = None) -> list[Prediction]:
        """The full prediction for each row. A novel input's confidence is cut to less than half."""
        return [answer for table in self._blocks(rows) for answer in self._answers(table, explain, units)]

    def _answers(self, table: Floats, explain: bool, units: Units | None) -> Iterator[Prediction]:
        if not (classes := self._classes):
            yield from (_no_prediction(explain) for _ in table)
            return
        self._settle()
        scores, rules = self._scores(table), self._rule_set()
        best = scores.argmax(axis=1)
        met = rules.first_met(best, *(self._columns.ends(table) if self.axes == "input" else (table, table)))
        reader = self._reader(units) if explain else None
        for row, (shares, index, rule) in enumerate(
            zip(self._probabilities(scores).tolist(), best.tolist(), rules.ids_of(met), strict=True)
        ):
            # A row is novel if it is too strange for both of its two likeliest classes.
            if (excess := self._envelopes.excess(table, row, index)) > 1 and len(classes) > 1:
                second = int(np.argsort(-scores[row], kind="stable")[1])
                excess = min(excess, self._envelopes.excess(table, row, second))
            prediction: Prediction = {
                "label": classes[index],
                "confidence": shares[index] / (2 * excess) if excess > 1 else shares[index],
                "probabilities": dict(zip(classes, shares, strict=True)),
                "novel": excess > 1,
                "rule": rule,
                "rare": None,
            }
            if reader:
                prediction["explanation"] = reader.explain(
                    table[row], prediction, scores[row], self._log_scores
                )
            yield prediction

    def _log_scores(self, table: Floats) -> Floats:
        return self.score_rows(Batch(tuple(self._columns.names), table))

    def explain_one(self, x: Features, units: Units | None = None) -> Explanation:
        """The rule that the input meets, if any, and the sensors that drove the answer. `units` is by sensor."""
        return self.answer_rows((x,), explain=True, units=units)[0]["explanation"]

    @property
    def rules_due(self) -> bool:
        """Whether the next full prediction must first make the rules, which takes a while."""
        return self._rules_time is None or len(self._rules.names) < len(self._columns)

    def _rule_set(self, exact: bool = False) -> RuleSet:
        """Rules stand from one refit to the next, unless they must be `exact`: checked against every change."""
        if not self.rules_due and (self._rules_time == self._time or not (exact or self.axes == "input")):
            return self._rules
        network, memory = self._network, self._memory
        if isinstance(network, InputAxes):
            names = list(map(str, self._columns.names))
            boxes = network.boxes.stamps[ID, : self.box_count], network.boxes.labels()
            rules = RuleSet.of_boxes(names, self.classes, *boxes, network.middles, *network.bounds())
            self._rules = rules.measured(
                memory.values, memory.labels, memory.values, self._best(memory.values)
            )
        else:
            with one_thread():
                examples = Batch(tuple(self._columns.names), memory.values)
                self._rules = induce(
                    examples, memory.labels, self.classes, lambda rows, _: self._best(rows), self._rules
                )
        self._rules_time = self._time
        return self._rules

    def _best(self, table: Floats) -> Ints:
        return self._log_scores(table).argmax(axis=1) if self._classes else np.full(len(table), -1)

    def _reader(self, units: Units | None, exact: bool = False) -> RuleReader:
        return RuleReader(self._rule_set(exact), self._columns.typed, units or {})

    @property
    def rules(self) -> list[Rule]:
        return self.read_rules()

    @property
    def rule_count(self) -> int:
        return len(self._rule_set(exact=True).ids)

    def read_rules(self, units: Units | None = None, limit: int | None = None) -> list[Rule]:
        """Each class's best supported rule comes first, then each one's second best, and so on."""
        return self._reader(units, exact=True).listed(limit)

    def state(self) -> State:
        rules = {"rules": self._rules.state(), "rules_time": self._rules_time}
        return super().state() | {"envelopes": self._envelopes.state()} | rules

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._envelopes.restore(state["envelopes"], len(self._columns), len(self._classes), self._memory.size)
        self._rules_time = None
        if "rules" in state:
            self._rules, self._rules_time = RuleSet.from_state(state["rules"]), state["rules_time"]
            require(len(self._rules.names) <= len(self._columns))
            require(self.rules_due or self._rules.classes == self._classes)


def _no_prediction(explain: bool) -> Prediction:
    prediction = Prediction(label=None, confidence=0.0, probabilities={}, novel=False, rule=None, rare=None)
    if explain:
        prediction["explanation"] = nothing_learned()
    return prediction
