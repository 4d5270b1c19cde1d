"""The sentences in which rules and explanations are read."""

import math
from collections.abc import Sequence

from stream_fmm.inputs import Label
from stream_fmm.results import Condition, Driver, Explanation, Prediction, Rule


def _numbers(*values: float) -> list[str]:
    """With as many digits as it takes to tell the values apart, and at least three."""
    span, size = max(values) - min(values), max(map(abs, values))
    digits = min(max(2 + int(math.log10(size / span)), 3), 12) if span else 4
    return [f"{float(f'{value:.{digits}g}'):.12g}" for value in values]


def _range(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _unit(condition: Condition) -> str:
    return f" {condition['unit']}" if condition["unit"] else ""


def rule(conditions: Sequence[Condition], label: Label | None) -> str:
    terms = [f"{c['feature']} is {_range(*_numbers(c['low'], c['high']))}{_unit(c)}" for c in conditions]
    return f"if {' and '.join(terms) or 'anything'} then {'unlabelled' if label is None else label}"


def driver(facts: Driver) -> str:
    usual = [end for end in (facts["usual_low"], facts["usual_high"]) if end is not None]
    value, low, high, *ends = _numbers(facts["value"], facts["low"], facts["high"], *usual)
    text = f"{facts['feature']} {value}{_unit(facts)}; this rule has seen {_range(low, high)}"
    return f"{text}; {facts['usual_label']} is {_range(*ends)}" if ends else text


def explanation(
    prediction: Prediction,
    winner: Rule,
    runner_up: Rule | None,
    drivers: Sequence[Driver],
    missing: Sequence[str],
) -> str:
    opening = "Unlike anything taught; nearest is " if prediction["novel"] else ""
    ahead = f", ahead of {runner_up['label']}" if runner_up else ""
    lines = [
        f"{opening}{prediction['label']} ({prediction['confidence']:.0%}) by rule {winner['id']}{ahead}."
    ]
    lines += [f"{facts['text']}." for facts in drivers]
    return "\n".join(lines + ([f"Missing: {', '.join(missing)}."] if missing else []))


def nothing_learned() -> Explanation:
    return Explanation(
        label=None,
        confidence=0.0,
        novel=False,
        rule=None,
        membership=0.0,
        runner_up=None,
        runner_up_membership=0.0,
        drivers=[],
        missing=[],
        text="Nothing has been learned yet.",
    )
