"""Results as plain data, which `--json` prints, and as sections, which the terminal and the report show."""

from dataclasses import asdict, dataclass, field
from typing import Any

from stream_fmm.files.cells.times import show_time
from stream_fmm.files.notes import LeftOut, listing
from stream_fmm.files.recording import Recording

Summary = dict[str, Any]

_MOST_ROWS = 60


@dataclass(frozen=True, slots=True)
class Section:
    """Lines of text, then a table whose first row is its header. Counts are ints, and the rest text."""

    title: str
    lines: list[str] = field(default_factory=list)
    table: list[list[str | int]] = field(default_factory=list)
    is_matrix: bool = False


def summarize_recording(recording: Recording) -> Summary:
    sensors = {}
    for name, sensor in recording.sensors.items():
        low, high = recording.limits.get(name, (None, None))
        sensors[name] = asdict(sensor) | {"samples": recording.counts[name], "low": low, "high": high}
    return {
        "inferred": list(recording.notes.inferred),
        "samples": recording.counts.total(),
        "sensors": sensors,
        "streams": {name: asdict(span) for name, span in recording.streams.items()},
        "episodes": sum(map(len, recording.episodes.values())),
        "left_out": [{"reason": reason, **asdict(case)} for reason, case in recording.notes.left_out.items()],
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
    rows = []
    for name, own in sensors.items():
        values = (
            ", ".join(own["states"]) if own["low"] is None else f"{own['low']:.10g} to {own['high']:.10g}"
        )
        rows.append(
            [name, own["kind"], _shown(own["period"], "{:g} s"), own["unit"] or "", values, own["samples"]]
        )
    table = _table(["Sensor", "Kind", "Period", "Unit", "Values", "Samples"], rows)
    return [Section("Inferred", summary["inferred"]), Section("Read", lines, table)]


def left_out_sections(summary: Summary) -> list[Section]:
    lines = [LeftOut(c["count"], c["example"], c["row"]).describe(c["reason"]) for c in summary["left_out"]]
    return [Section("Left out", lines or ["nothing"])]


def evaluation_sections(summary: Summary) -> list[Section]:
    sections = [_scores(summary)] if summary["learned"] else []
    if summary["unusual"] or not summary["learned"]:
        sections.append(_unusual(summary))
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


def _scores(summary: Summary) -> Section:
    lines = [*filter(None, [summary["headline"]]), *summary["notes"]]
    if summary["false_alarms"] is not None:
        lines.append(
            f"false alarms: {summary['false_alarms']:.1%} of {_count(summary['healthy_windows'], 'healthy window')}, "
            f"or {_shown(summary['false_alarms_per_day'], '{:,.1f}')} alarms a day on one device"
        )
    elif summary["balanced_accuracy"] is not None:
        lines.append(f"as a plain classifier: mean recall {summary['balanced_accuracy']:.3f}")
    if not any(own["healthy"] for own in summary["classes"]):
        lines.append("if a class means healthy running, name it with --normal")
    if summary["episodes"]:
        delay = f", after a median of {summary['delay']:g} s" if summary["episodes_found"] else ""
        lines.append(
            f"episodes of faults found: {summary['episodes_found']:,} of {summary['episodes']:,}{delay}"
        )
    if short := summary["episodes_without_windows"]:
        lines.append(
            f"no whole window fits in {_count(short, 'episode')}: a shorter --window or --hop may use them"
        )
    lines.append("each window was answered before its episode was labelled, so recall needs a second episode")
    scores, rows = {own["label"]: own for own in summary["classes"]}, []
    for label, learned in summary["learned"].items():
        own = scores.get(label, {})
        fault = own.get("episodes") and not own["healthy"]
        shares = [_shown(own.get(name), "{:.3f}") for name in ("recall", "precision", "flagged")]
        found = (
            [f"{own['episodes_found']} of {own['episodes']}", _shown(own["delay"], "{:g} s")]
            if fault
            else ["", ""]
        )
        rows.append([label, learned, own.get("count", 0), *shares, *found])
    header: list[Any] = [
        "Class",
        "Learned",
        "Scored",
        "Recall",
        "Precision",
        "Flagged",
        "Episodes found",
        "Delay",
    ]
    return Section("Scores", lines, [header, *rows])


def _unusual(summary: Summary) -> Section:
    lines = [
        f"{_count(len(summary['unusual']), 'alarm')} in unlabelled time, of {_count(summary['windows'], 'window')}"
    ]
    if learning := summary["still_learning"]:
        lines.append(
            f"too short to learn a baseline, and so not judged: {listing(learning)}; try a shorter --window"
        )
    rows = [
        [
            own["stream"],
            show_time(own["start"]),
            show_time(own["end"]),
            _shown(own["anomaly"], "{:.1f}"),
            own["text"],
        ]
        for own in sorted(summary["unusual"], key=lambda own: -(own["anomaly"] or 0))
    ]
    return Section("Unusual stretches", lines, _table(["Stream", "From", "To", "Anomaly", "What"], rows))


def _table(header: list[str | int], rows: list[list[Any]]) -> list[list[str | int]]:
    more = [[f"and {len(rows) - _MOST_ROWS:,} more (--json)", *[""] * (len(header) - 1)]] * (
        len(rows) > _MOST_ROWS
    )
    return [header, *rows[:_MOST_ROWS], *more] if rows else []


def _shown(number: float | None, form: str) -> str:
    return "–" if number is None else form.format(number)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
