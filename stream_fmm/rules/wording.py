"""The sentences in which rules and explanations are read."""

import math
from collections.abc import Sequence

from stream_fmm.inputs import Label
from stream_fmm.results import Driver, Explanation


def _number(value: float, digits: int = 13) -> str:
    return f"{float(f'{value:.{digits}g}'):.13g}"


def _numbers(*values: float) -> list[str]:
    """With as many digits as it takes to tell the values apart, and at least three."""
    span, size = max(values) - min(values), max(map(abs, values))
    digits = min(max(2 + int(math.log10(size / span)), 3), 13) if span else 4
    return [_number(value, digits) for value in values]


def bounds(low: float, high: float, unit: str | None, relation: str | None = None) -> str:
    """`relation` is "offset" or "ratio" for bounds that stand against a baseline."""
    ends = [_number(end) for end in (low, high) if math.isfinite(end)]
    if relation == "offset":
        ends = [f"baseline {'-' if end[0] == '-' else '+'} {end.lstrip('-')}" for end in ends]
    span = " to ".join(dict.fromkeys(ends))
    side = "" if len(ends) == 2 else "at least " if math.isfinite(low) else "at most "
    return side + span + (" × baseline" if relation == "ratio" else f" {unit}" if unit else "")


def rule(terms: Sequence[str], label: Label | None) -> str:
    return f"if {' and '.join(terms) or 'anything'} then {'unlabelled' if label is None else label}"


def driver(facts: Driver) -> str:
    usual = [end for end in (facts["usual_low"], facts["usual_high"]) if end is not None]
    value, *ends = _numbers(facts["value"], *usual)
    text = f"{facts['feature']} {value} {facts['unit'] or ''}".rstrip()
    return f"{text}; {facts['usual_label']} is {' to '.join(dict.fromkeys(ends))}" if ends else text


def explanation(why: Explanation) -> str:
    answer = f"{why['label']} ({why['confidence']:.0%})"
    if why["novel"]:
        lines = ["Unlike anything taught" + ("" if why["label"] is None else f"; nearest is {answer}")]
    else:
        lines = [answer + ("" if why["runner_up_label"] is None else f", ahead of {why['runner_up_label']}")]
    if why["held_back"] is not None:
        lines.append(f"It leans to {why['held_back']}, but the false-alarm budget held that back")
    if why["rule"]:
        lines.append(f"It meets the rule: {why['rule']['text']}")
    else:
        lines.append("No rule covers it" + ("; these sensors decided" if why["drivers"] else ""))
    lines += [facts["text"] for facts in why["drivers"]]
    lines += [f"Missing: {', '.join(why['missing'])}"] if why["missing"] else []
    return "\n".join(f"{line}." for line in lines)


def nothing_learned() -> Explanation:
    return Explanation(
        label=None,
        confidence=0.0,
        novel=False,
        rule=None,
        membership=0.0,
        runner_up=None,
        runner_up_label=None,
        runner_up_membership=0.0,
        held_back=None,
        drivers=[],
        missing=[],
        text="Nothing has been learned yet.",
    )
