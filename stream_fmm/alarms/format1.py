"""Reads a watch of format 1, which had no alarms that stay open: the next windows raise them afresh."""

from typing import Any

from stream_fmm.alarms.condition import Condition
from stream_fmm.alarms.events import StreamStatus
from stream_fmm.alarms.instruments import Instruments

_HEALTHY = ("normal", "ok", "healthy", "good", "idle", "off", "stopped")


def is_healthy(label: object) -> bool:
    """Format 1 could not name its healthy classes."""
    return str(label).casefold() in _HEALTHY


def read(state: list[Any]) -> tuple[Condition, Instruments]:
    settled, _, missing_runs, silent = state
    label = settled.get("state")
    status: StreamStatus = "normal" if is_healthy(label) else "fault"
    if settled.get("novel"):
        status, label = "unknown", None
    elif label is None:
        status = "learning"
    return Condition(status, label), Instruments(silent, missing_runs=dict(missing_runs))
