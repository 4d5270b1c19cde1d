"""The balance of the classes, how good the rare-class alerts were, and where more labels would help."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from stream_fmm.inputs import Label
from stream_fmm.results import ClassBalance, Confusion, ImbalanceReport, RareAlert

MINORITY_RATIO = 2
"""A class is a minority when the commonest class has at least this many times its rows."""
_FEW_ROWS, _ENOUGH_ROWS, _GOOD_RECALL = 20, 200, 0.8
_CONFUSED_SHARE, _CONFUSED_ROWS = 0.1, 3


class Outcome(NamedTuple):
    """A labelled input, with the answer and the rare-class alert that it got before its label was known."""

    truth: Label
    answer: Label | None
    alert: Label | None


def minorities(counts: Mapping[Label, int]) -> dict[Label, RareAlert]:
    """The alert that each minority class would raise."""
    most, total = max(counts.values(), default=0), sum(counts.values())
    rare = (label for label, count in counts.items() if count * MINORITY_RATIO <= most)
    return {label: RareAlert(label=label, share=counts[label] / total) for label in rare}


def imbalance_report(
    counts: Mapping[Label, int], recent: Counter[Label], outcomes: Mapping[Outcome, int]
) -> ImbalanceReport:
    tested, alerts, hits, caught = (Counter[Label | None]() for _ in range(4))
    pairs: Counter[tuple[Label, Label | None]] = Counter()
    for (truth, answer, alert), count in outcomes.items():
        alerts[alert] += count
        tested[truth] += count * (answer is not None)
        pairs[truth, answer] += count
        hits[truth] += count * (alert == truth)
        caught[truth] += count * (alert == truth != answer)
    rare, total = minorities(counts), sum(counts.values())
    classes = [
        ClassBalance(
            label=label,
            count=count,
            share=count / total,
            recent_count=recent[label],
            recent_share=recent[label] / max(recent.total(), 1),
            minority=label in rare,
            alerts=alerts[label],
            precision=hits[label] / alerts[label] if alerts[label] else None,
            recall=hits[label] / tested[label] if tested[label] and label in rare else None,
            caught=caught[label],
        )
        for label, count in counts.items()
    ]
    confused = [
        Confusion(label=truth, taken_for=answer, share=count / tested[truth])
        for (truth, answer), count in pairs.items()
        if answer is not None and truth != answer and truth in counts and answer in counts
        if count >= max(_CONFUSED_ROWS, _CONFUSED_SHARE * tested[truth])
    ]
    missed = {label for label in counts if pairs[label, label] < _GOOD_RECALL * tested[label]}
    return ImbalanceReport(
        total=total,
        imbalance_ratio=_ratio(counts.values()),
        recent_imbalance_ratio=_ratio(recent.values()),
        minority_classes=list(rare),
        needs_examples=[y for y, n in counts.items() if n < (_ENOUGH_ROWS if y in missed else _FEW_ROWS)],
        confused=sorted(confused, key=lambda pair: -pair["share"]),
        classes=classes,
    )


def _ratio(counts: Collection[int]) -> float | None:
    return max(counts) / min(counts) if counts else None
