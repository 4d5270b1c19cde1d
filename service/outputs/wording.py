"""The words of a notification: which device, what happened, since when, why, and a link to that moment."""

from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlencode

from service.store.alarms import SEVERITIES
from stream_fmm.alarms import Alarm, Severity

_ALARMS_LISTED = 10


class Notification(NamedTuple):
    title: str
    body: str
    severity: Severity


def compose(alarms: list[tuple[str, Alarm]], base_url: str) -> Notification:
    """One message for all the alarms, each given with its model's name."""
    alarms = sorted(alarms, key=lambda item: -SEVERITIES.index(item[1]["severity"]))
    model, worst = alarms[0]
    if len(alarms) == 1:
        lines = [
            f"Device: {worst['stream']}, of {model}",
            f"What: {_what(worst)} ({worst['severity']} severity)",
            f"Since: {_when(worst)}",
            f"Why: {_why(worst)}",
            _link(base_url, model, worst),
        ]
        return _notification(f"{worst['stream']}: {_what(worst)}", lines, worst)
    lines = []
    for model, alarm in alarms[:_ALARMS_LISTED]:
        lines.append(f"{alarm['stream']}, of {model}: {_what(alarm)} since {_when(alarm)}; {_why(alarm)}")
        lines.append(_link(base_url, model, alarm))
    if rest := alarms[_ALARMS_LISTED:]:
        lines.append(f"And {len(rest)} more:")
        models = list(dict.fromkeys(model for model, _ in rest))[:_ALARMS_LISTED]
        lines += [f"{base_url}/#/work?{urlencode({'model': model})}" for model in models]
    devices = len({(model, alarm["stream"]) for model, alarm in alarms})
    return _notification(f"{len(alarms)} alarms on {devices} device{'s' * (devices > 1)}", lines, worst)


def _notification(title: str, lines: list[str], worst: Alarm) -> Notification:
    """A name with a line break in it must not start a line, or a mail header, of its own."""
    title, *lines = (" ".join(line.split()) for line in (title, *lines))
    return Notification(title, "\n".join(lines), worst["severity"])


def _what(alarm: Alarm) -> str:
    words = {"novel": "unknown condition", "silent": "silent sensor", "stuck": "frozen sensor"}
    return str(alarm["label"]) if alarm["kind"] == "state" else words.get(alarm["kind"], alarm["kind"])


def _why(alarm: Alarm) -> str:
    sensors = ", ".join(alarm["sensors"])
    match alarm["kind"]:
        case "offline":
            return "nothing has come from it for much longer than usual"
        case "silent":
            return f"{sensors} stopped reporting"
        case "stuck":
            return f"{sensors} stopped changing"
    why = "it fits a fault that was taught" if alarm["kind"] == "state" else "it fits nothing that was taught"
    if sensors:
        why += f", and shows most in {sensors}"
    return (
        why if alarm["anomaly"] is None else f"{why} (anomaly {alarm['anomaly']:.1f}, where 1 is the limit)"
    )


def _when(alarm: Alarm) -> str:
    return _moment(alarm["start"]) + ("" if alarm["end"] is None else f", ended {_moment(alarm['end'])}")


def _moment(seconds: float) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    except ValueError, OverflowError, OSError:
        return f"{seconds:g} s"


def _link(base_url: str, model: str, alarm: Alarm) -> str:
    at = alarm["start"] if alarm["time"] is None or not alarm["active"] else alarm["time"]
    return f"{base_url}/#/stream?{urlencode({'model': model, 'stream': alarm['stream'], 'at': at})}"
