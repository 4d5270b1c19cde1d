"""One stream's alarms: at most one about the machine, and one about its instruments."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any, Self

from stream_fmm.alarms import format1
from stream_fmm.alarms.condition import FLAGGED, Condition, Window
from stream_fmm.alarms.events import SEVERITY, AlarmEvent, AlarmKind, StreamStatus
from stream_fmm.alarms.instruments import Instruments
from stream_fmm.alarms.pace import Pace
from stream_fmm.archive import State
from stream_fmm.inputs import Label

_MACHINE, _INSTRUMENTS = "machine", "instruments"


class Watch:
    """A status settles once it has held for `needed` windows in a row.

    >>> watch = Watch(needed=2)
    >>> leak = {"status": "fault", "label": "leak", "sensors": ["flow"], "missing": []}
    >>> [event] = watch.observe([leak | {"start": t, "end": t + 1} for t in range(5)])
    >>> event["change"], event["label"], event["start"], watch.status
    ('raised', 'leak', 0, 'fault')
    """

    def __init__(self, needed: int = 3) -> None:
        self.needed = needed
        self.anomaly: float | None = None
        self.last_end: float | None = None
        self._condition = Condition()
        self._instruments = Instruments()
        self._pace = Pace()
        self._open: dict[str, AlarmEvent] = {}
        self._count = 0
        self._offline_since: float | None = None
        self._healthy_label: Label | None = None

    @property
    def status(self) -> StreamStatus:
        return self._condition.status if self._offline_since is None else "offline"

    @property
    def label(self) -> Label | None:
        """The settled class, or the last one of a device that is offline."""
        return self._condition.label

    @property
    def since(self) -> float | None:
        """When the status began, on the stream's clock."""
        return self._condition.since if self._offline_since is None else self._offline_since

    @property
    def heard_at(self) -> float | None:
        """When a sample was last accepted, on the server's clock."""
        return self._pace.heard_at

    @property
    def due(self) -> float:
        """The server's time before which `check` has nothing to do. It may be infinite."""
        return self._pace.due if self._offline_since is None else math.inf

    @property
    def silent(self) -> list[str]:
        return self._instruments.silent

    @property
    def frozen(self) -> list[str]:
        return self._instruments.frozen

    @property
    def alarms(self) -> list[AlarmEvent]:
        """The newest event of each alarm that has not ended."""
        return list(self._open.values())

    def observe(
        self,
        predictions: Sequence[Window],
        now: float | None = None,
        heard: Collection[str] = (),
        timed_out: Collection[str] = (),
        stuck: Callable[[], Iterable[str]] = tuple,
        *,
        plain: bool = False,
        period: float = 0.0,
        max_wait: float | None = None,
    ) -> list[AlarmEvent]:
        """Take what one ingest or timeout gave.

        `plain` says that the model knows no healthy class, so its classes are states and not faults.
        `period` is the shortest of the sensors' periods: infinite if all report only on change.
        `max_wait` is the user's own limit on silence, if there is one.
        """
        events: list[AlarmEvent] = []
        instruments = self._instruments
        for window in predictions:
            instruments.see(window)
            self.last_end, self.anomaly = window["end"], window.get("anomaly")
            if window is predictions[-1]:
                instruments.review_frozen(stuck, window)
            self._see(window, plain, events)
        if heard:
            if now is not None:
                self._pace.hear(now, period, _live_seconds(predictions, now), max_wait)
            self._offline_since = None
            instruments.review_silence(heard, timed_out, self.needed, now)
        elif now is not None and self.heard_at is not None:
            instruments.note_timeouts(timed_out, now - self.heard_at)
        self._review_instruments(now, events)
        return events

    def check(self, now: float) -> list[AlarmEvent]:
        """Find out whether the device has gone offline."""
        events: list[AlarmEvent] = []
        if now >= self.due:
            self._offline_since = self._time(self.heard_at)
            self._review_instruments(self.heard_at, events)
        return events

    def resume(self, now: float) -> None:
        """Count silence from now, after a time in which the server could not take samples."""
        self._pace.resume(now)

    def pause(self, now: float) -> list[AlarmEvent]:
        """Expect nothing of the device until it next reports: it is switched off, or was only a recording."""
        events: list[AlarmEvent] = []
        self._pace.pause()
        self._offline_since = None
        self._review_instruments(now, events)
        return events

    def rename_class(self, old: Label, new: Label) -> None:
        def renamed(label: Label | None) -> Label | None:
            return new if label == old else label

        condition = self._condition
        condition.label, self._healthy_label = renamed(condition.label), renamed(self._healthy_label)
        condition.answer = (condition.answer[0], renamed(condition.answer[1]))
        for slot, alarm in self._open.items():
            self._open[slot] = alarm | {
                "label": renamed(alarm["label"]),
                "previous": renamed(alarm["previous"]),
            }

    def _time(self, now: float | None) -> float:
        return (now or 0.0) if self.last_end is None else self.last_end

    def _see(self, window: Window, plain: bool, events: list[AlarmEvent]) -> None:
        condition, before = self._condition, self._condition.label
        changed = condition.see(window, self.needed, plain)
        if condition.since is None:
            condition.since = window["start"]
        if condition.status not in FLAGGED or (plain and condition.status == "fault"):
            self._clear(_MACHINE, condition.since, window["end"], events)
            self._healthy_label = condition.label
            if changed and plain and condition.label is not None:
                noted = self._new("state", condition.since, window["end"])
                noted |= {"change": "noted", "severity": "info", "label": condition.label, "previous": before}
                events.append(noted | {"end": condition.since})
        elif changed or (_MACHINE not in self._open and window["status"] in FLAGGED):
            kind: AlarmKind = "state" if condition.status == "fault" else "novel"
            if kind == "state" or _MACHINE in self._open or not self._is_instrument(condition.sensors):
                self._set(_MACHINE, kind, condition.sensors, condition.since, window["end"], events)

    def _is_instrument(self, sensors: list[str]) -> bool:
        """Whether a broken sensor is what makes the machine look strange."""
        return bool(sensors) and (sensors[0] in self.frozen or sensors[0] in self.silent)

    def _review_instruments(self, now: float | None, events: list[AlarmEvent]) -> None:
        time = self._time(now)
        if self._offline_since is not None:
            self._set(_INSTRUMENTS, "offline", [], time, time, events)
        elif self.silent or self.frozen:
            machine = None if _INSTRUMENTS in self._open else self._open.get(_MACHINE)
            if machine and machine["kind"] == "novel" and self._is_instrument(machine["sensors"]):
                self._open[_INSTRUMENTS] = self._open.pop(_MACHINE)
            kind: AlarmKind = "stuck" if self.frozen else "silent"
            self._set(_INSTRUMENTS, kind, sorted({*self.frozen, *self.silent}), time, time, events)
        else:
            self._clear(_INSTRUMENTS, time, time, events)

    def _new(self, kind: AlarmKind, start: float, time: float) -> AlarmEvent:
        self._count += 1
        return AlarmEvent(
            change="raised",
            number=self._count,
            kind=kind,
            severity=SEVERITY[kind],
            label=None,
            previous=None,
            sensors=[],
            anomaly=None,
            start=start,
            end=None,
            time=time,
        )

    def _set(
        self, slot: str, kind: AlarmKind, sensors: list[str], start: float, time: float, out: list[AlarmEvent]
    ) -> None:
        old = self._open.get(slot)
        if old and slot == _INSTRUMENTS and (old["kind"], old["sensors"]) == (kind, sensors):
            return
        alarm = old | {"change": "changed", "time": time} if old else self._new(kind, start, time)
        alarm |= {"kind": kind, "severity": SEVERITY[kind], "sensors": sensors}
        if slot == _MACHINE:
            condition = self._condition
            alarm |= {"label": condition.label, "previous": self._healthy_label, "anomaly": condition.peak}
        self._open[slot] = alarm
        out.append(alarm)

    def _clear(self, slot: str, end: float, time: float, out: list[AlarmEvent]) -> None:
        if alarm := self._open.pop(slot, None):
            peak = self._condition.peak if slot == _MACHINE else alarm["anomaly"]
            end = max(end, alarm["start"])
            out.append(alarm | {"change": "cleared", "end": end, "time": time, "anomaly": peak})

    def state(self) -> State:
        return {
            "plain": [self.needed, self.anomaly, self.last_end, self._count, self._offline_since],
            "healthy_label": self._healthy_label,
            "condition": _fields(self._condition),
            "instruments": _fields(self._instruments),
            "pace": asdict(self._pace),
            "open": dict(self._open),
        }

    @classmethod
    def from_state(cls, state: State | list[Any]) -> Self:
        watch = cls()
        if isinstance(state, list):
            watch._condition, watch._instruments = format1.read(state)
            return watch
        watch.needed, watch.anomaly, watch.last_end, watch._count, watch._offline_since = state["plain"]
        watch._healthy_label, watch._open = state["healthy_label"], dict(state["open"])
        watch._condition = condition = Condition(**_restored(state["condition"]))
        condition.answer, condition.blame = (
            (condition.answer[0], condition.answer[1]),
            Counter(condition.blame),
        )
        watch._instruments, watch._pace = (
            Instruments(**_restored(state["instruments"])),
            Pace(**state["pace"]),
        )
        return watch


def _live_seconds(predictions: Sequence[Window], now: float) -> float:
    """The time that these windows cover, if they reach the present and are not a replay."""
    if not predictions:
        return 0.0
    covered: float = predictions[-1]["end"] - predictions[0]["start"]
    return covered if abs(now - predictions[-1]["end"]) <= covered else 0.0


def _fields(part: Condition | Instruments) -> State:
    """Sensors' names may not be keys of a stored state, so each mapping goes as a list of pairs."""
    values = {name: getattr(part, name) for name in part.__slots__}
    return {k: {"pairs": list(v.items())} if isinstance(v, dict) else v for k, v in values.items()}


def _restored(state: State) -> State:
    return {k: dict(v["pairs"]) if isinstance(v, dict) else v for k, v in state.items()}
