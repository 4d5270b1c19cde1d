"""Results as plain data, which `--json` prints, and as sections, which the terminal and the report show."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from stream_fmm.files.cells.times import show_time
from stream_fmm.files.notes import LeftOut, listing
from stream_fmm.files.recording import Recording

if TYPE_CHECKING:
    from stream_fmm.files.evaluate import Evaluation

Summary = dict[str, Any]

_RULES_A_CLASS, _MOST_ROWS = 2, 60


@dataclass(frozen=True, slots=True)
class Section:
    """Lines of text, then a table whose first row is its header. Counts are ints, and the rest text."""

    title: str
    lines: list[str] = field(default_factory=list)
    table: list[list[str | int]] = field(default_factory=list)
    is_matrix: bool = False


def summarize_recording(recording: Recording) -> Summary:
    return {
        "inferred": list(recording.notes.inferred),
        "samples": sum(recording.counts.values()),
        "sensors": {
            name: {"period": period, "unit": recording.units.get(name), "samples": recording.counts[name]}
            for name, period in recording.periods.items()
        },
        "streams": {name: asdict(span) for name, span in recording.streams.items()},
        "episodes": sum(map(len, recording.episodes.values())),
        "left_out": [{"reason": reason, **asdict(case)} for reason, case in recording.notes.left_out.items()],
    }


def summarize_evaluation(evaluation: Evaluation) -> Summary:
    model = evaluation.model
    rules = sorted(model.rules(), key=lambda rule: -rule["support"])
    labels = sorted(evaluation.taught)
    return {
        "window": model.window,
        "hop": model.hop,
        "windows": evaluation.windows,
        "learned": {label: evaluation.taught[label] for label in labels},
        "episodes_without_windows": evaluation.episodes_without_windows,
        **evaluation.scores.report(),
        "rule_count": len(rules),
        "rules": [
            rule for label in labels for rule in [r for r in rules if r["label"] == label][:_RULES_A_CLASS]
        ],
    }


def recording_sections(summary: Summary) -> list[Section]:
    streams, sensors = summary["streams"], summary["sensors"]
    first, last = min(s["first"] for s in streams.values()), max(s["last"] for s in streams.values())
    lines = [
        f"{summary['samples']:,} samples of {_count(len(sensors), 'sensor')}, "
        f"from {show_time(first)} to {show_time(last)}",
        f"{_count(len(streams), 'stream')}: {listing(list(streams))}",
    ]
    if summary["episodes"]:
        lines.append(_count(summary["episodes"], "labelled episode"))
    rows = [[name, f"{s['period']:g} s", s["unit"] or "", s["samples"]] for name, s in sensors.items()]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [[f"and {len(rows) - _MOST_ROWS:,} more (--json)", "", "", ""]]
    table = [["Sensor", "Period", "Unit", "Samples"], *rows]
    return [Section("Inferred", summary["inferred"]), Section("Read", lines, table)]


def left_out_sections(summary: Summary) -> list[Section]:
    lines = [LeftOut(c["count"], c["example"], c["row"]).describe(c["reason"]) for c in summary["left_out"]]
    return [Section("Left out", lines or ["nothing"])]


def evaluation_sections(summary: Summary) -> list[Section]:
    scores = {score["label"]: score for score in summary["classes"]}
    recall: list[list[str | int]] = [["Class", "Windows learned", "Windows scored", "Recall"]]
    for label, learned in summary["learned"].items():
        score = scores.get(label)
        recall.append(
            [label, learned, score["count"] if score else 0, f"{score['recall']:.3f}" if score else "–"]
        )
    sections = [Section("Recall per class", _verdict(summary), recall if summary["learned"] else [])]
    if labels := summary["confusion_matrix"]["labels"]:
        rows = [
            [label, *row] for label, row in zip(labels, summary["confusion_matrix"]["counts"], strict=True)
        ]
        lines = ["rows are the true class, and columns the predicted one"]
        sections.append(Section("Confusion matrix", lines, [["", *labels], *rows], is_matrix=True))
    if summary["rules"]:
        rows = [[rule["label"], rule["support"], rule["text"]] for rule in summary["rules"]]
        lines = [f"those with the most support in each class, of {summary['rule_count']:,}"]
        sections.append(Section("Main rules", lines, [["Class", "Support", "Rule"], *rows]))
    return sections


def _verdict(summary: Summary) -> list[str]:
    lines = []
    if summary["scored"]:
        lines.append(
            f"balanced accuracy {summary['balanced_accuracy']:.3f}, accuracy {summary['accuracy']:.3f}, "
            f"over {summary['scored']:,} windows, each predicted before its episode was labelled"
        )
    if unscored := [label for label in summary["learned"] if label not in summary["recall"]]:
        lines.append(
            f"not scored: {listing(unscored)}; a class's first episode only teaches, so it needs a second"
        )
    if short := summary["episodes_without_windows"]:
        lines.append(
            f"no whole window of {summary['window']:g} s with a sample fits in {short:,} of the "
            f"{summary['episodes']:,} episodes: a shorter --window or --hop may use them"
        )
    return lines


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
