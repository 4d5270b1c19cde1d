"""Test-then-train scores: what was answered at the time, against the labels in force."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any, NamedTuple, Self, TypedDict

from stream_fmm.inputs import Label
from stream_fmm.teaching.classes import Key, class_key

_DAY = 86_400


class ClassScore(TypedDict):
    """One class. A figure is null while nothing has tested it.

    `count` is how often it was true once it had been taught, and `recall` the share of those that were named.
    `named` is how often it was the answer, `wrongly_named` how many of those were false, and `precision` the rest.
    `flagged` is the share of its windows that were flagged, first episodes too. An episode is found if it
    would have raised an alarm, and `delay` is the median of the seconds from its start until then.
    """

    label: Label
    healthy: bool
    count: int
    recall: float | None
    named: int
    wrongly_named: int
    precision: float | None
    flagged: float | None
    episodes: int
    episodes_found: int
    delay: float | None


class ConfusionMatrix(TypedDict):
    """`counts[i][j]` is how often `labels[i]` was true and `labels[j]` had been predicted."""

    labels: list[Label]
    counts: list[list[int]]


class ScoreReport(TypedDict):
    """Scores of the answers that were given before their labels were learned. Null means not tested.

    `unanswered` counts those with no label, and `untaught` those of a class not yet taught: neither is `scored`.
    `false_alarms` is the flagged share of the `healthy_windows`, and `false_alarms_per_day` counts the alarms
    that they would have raised on one device. `named` and `found` are the fault classes' mean `recall` and
    `flagged`. `headline` needs healthy time and a fault; `notes` say what was not tested.
    """

    scored: int
    unanswered: int
    untaught: int
    headline: str | None
    notes: list[str]
    healthy_windows: int
    false_alarms: float | None
    false_alarms_per_day: float | None
    named: float | None
    found: float | None
    episodes: int
    episodes_found: int
    delay: float | None
    accuracy: float | None
    balanced_accuracy: float | None
    recall: dict[Label, float]
    precision: dict[Label, float]
    classes: list[ClassScore]
    confusion_matrix: ConfusionMatrix


class Outcome(NamedTuple):
    """`taught` says that the true class was known then. `flagged` is None if the model knew no healthy running."""

    truth: Key
    answer: Key | None
    taught: bool
    flagged: bool | None
    alert: Key | None = None


@dataclass
class Scores:
    """Counts, which can be added up. `delays` has an entry for each episode: None if it raised no alarm."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    alarms: Counter[Key] = field(default_factory=Counter)
    seconds: defaultdict[Key, float] = field(default_factory=lambda: defaultdict(float))
    delays: defaultdict[Key, list[float | None]] = field(default_factory=lambda: defaultdict(list))

    def add_row(
        self,
        truth: Label,
        answer: Label | None,
        classes: Collection[Label],
        healthy: set[Key] | frozenset[Key],
    ) -> None:
        """`classes` are those that the learner knew."""
        key = None if answer is None else class_key(answer)
        judged = key is not None and not healthy.isdisjoint(map(class_key, classes))
        self.outcomes[
            Outcome(class_key(truth), key, truth in classes, key not in healthy if judged else None)
        ] += 1

    def rename_class(self, old: Key, new: Key) -> None:
        before, self.outcomes = self.outcomes, Counter()
        for (truth, answer, taught, flagged, alert), count in before.items():
            answer, alert = (new if key == old else key for key in (answer, alert))
            self.outcomes[Outcome(new if truth == old else truth, answer, taught, flagged, alert)] += count

    def report(self, names: Mapping[Key, Label], healthy: Collection[Key]) -> ScoreReport:
        """`names` spells the classes. One that is gone goes by its key."""
        pairs: Counter[tuple[Key, Key | None]] = Counter()
        named, judged, flagged = Counter[Key | None](), Counter[Key](), Counter[Key]()
        for outcome, count in self.outcomes.items():
            if outcome.taught:
                pairs[outcome.truth, outcome.answer] += count
                named[outcome.answer] += count
            if outcome.flagged is not None:
                judged[outcome.truth] += count
                flagged[outcome.truth] += count * outcome.flagged
        spelled = {
            key: names.get(key, key)
            for key in {*judged, *(k for pair in pairs for k in pair)}
            if key is not None
        }
        keys = sorted(spelled, key=lambda key: (isinstance(spelled[key], str), spelled[key]))
        totals = {key: pairs[key, None] + sum(pairs[key, other] for other in keys) for key in keys}
        classes = [
            ClassScore(
                label=spelled[key],
                healthy=key in healthy,
                count=totals[key],
                recall=_share(pairs[key, key], totals[key]),
                named=named[key],
                wrongly_named=named[key] - pairs[key, key],
                precision=_share(pairs[key, key], named[key]),
                flagged=_share(flagged[key], judged[key]),
                episodes=len(self.delays.get(key, ())),
                episodes_found=len(found := self._delays([key])),
                delay=median(found) if found else None,
            )
            for key in keys
        ]
        well, faults = [key for key in keys if key in healthy], [own for own in classes if not own["healthy"]]
        recall = {own["label"]: own["recall"] for own in classes if own["recall"] is not None}
        telling = len(recall) > 1 and any(own["count"] for own in faults)
        healthy_windows, scored = sum(judged[key] for key in well), pairs.total()
        days = sum(self.seconds.get(key, 0.0) for key in well) / _DAY
        unanswered = sum(n for o, n in self.outcomes.items() if o.answer is None and not o.taught)
        delays = self._delays(key for key in keys if key not in healthy)
        matrix = [key for key in keys if totals[key] or named[key]]
        report = ScoreReport(
            scored=scored,
            unanswered=unanswered,
            untaught=self.outcomes.total() - scored - unanswered,
            headline=None,
            notes=[],
            healthy_windows=healthy_windows,
            false_alarms=_share(sum(flagged[key] for key in well), healthy_windows),
            false_alarms_per_day=_share(sum(self.alarms[key] for key in well), days),
            named=_mean(own["recall"] for own in faults) if healthy_windows else None,
            found=_mean(own["flagged"] for own in faults) if healthy_windows else None,
            episodes=sum(own["episodes"] for own in faults),
            episodes_found=len(delays),
            delay=median(delays) if delays else None,
            accuracy=sum(pairs[key, key] for key in keys) / scored if telling else None,
            balanced_accuracy=fmean(recall.values()) if telling else None,
            recall=recall,
            precision={own["label"]: own["precision"] for own in classes if own["precision"] is not None},
            classes=classes,
            confusion_matrix=ConfusionMatrix(
                labels=[spelled[key] for key in matrix],
                counts=[[pairs[truth, answer] for answer in matrix] for truth in matrix],
            ),
        )
        _summarise(report)
        return report

    def _delays(self, keys: Iterable[Key]) -> list[float]:
        return [delay for key in keys for delay in self.delays.get(key, ()) if delay is not None]

    def state(self) -> list[Any]:
        """Only rows' scores are stored. Those of windows are worked out from their stored answers."""
        return [[*outcome, count] for outcome, count in self.outcomes.items()]

    @classmethod
    def from_state(cls, state: list[Any]) -> Self:
        return cls(Counter({Outcome(*outcome): count for *outcome, count in state}))


def _summarise(report: ScoreReport) -> None:
    false_alarms, named, found = report["false_alarms"], report["named"], report["found"]
    if false_alarms is None:
        report["notes"].append("No healthy time has been tested, so false alarms are not known.")
    if not any(own["count"] or own["flagged"] is not None for own in report["classes"] if not own["healthy"]):
        report["notes"].append("No fault tested yet.")
    elif false_alarms is not None and found is not None:
        report["headline"] = headline = f"{false_alarms:.1%} false alarms, {found:.1%} of faulty time found"
        if named is None:
            report["notes"].append("No fault has come again since it was taught, so naming is not tested.")
        else:
            report["headline"] = f"{headline}, {named:.1%} named"


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _mean(figures: Iterable[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return fmean(known) if known else None
