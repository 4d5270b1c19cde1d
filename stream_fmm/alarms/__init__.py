"""Turns a stream's flickering answers and silences into a settled status and a few alarms, after ISA-18.2."""

from stream_fmm.alarms.events import SEVERITY, AlarmEvent, AlarmKind, Severity, StreamStatus, describe
from stream_fmm.alarms.records import Alarm, AlarmList
from stream_fmm.alarms.watch import Watch

__all__ = [
    "SEVERITY",
    "Alarm",
    "AlarmEvent",
    "AlarmKind",
    "AlarmList",
    "Severity",
    "StreamStatus",
    "Watch",
    "describe",
]
