"""One model's alarms. Every change is a row and an event in the commit that caused it."""

import math
from collections.abc import Iterable
from typing import Any, cast

from service.store import alarms
from service.store.alarms import SEVERITIES, Stored
from service.store.changes import Change
from service.store.schema import Counters
from service.store.tables import Reader
from stream_fmm.alarms import Alarm, AlarmEvent, describe
from stream_fmm.alarms.records import UNTOUCHED, AlarmChange
from stream_fmm.inputs import Label
from stream_fmm.streams import Stream
from stream_fmm.teaching.classes import class_key
from stream_fmm.teaching.labels import Range

_EVENTS_BETWEEN_TRIMS = 64


class AlarmLog:
    """It holds the alarms that can change unasked, which are the active and the shelved ones.

    An alarm's id is the number of the event that raised it.
    """

    def __init__(self, counters: Counters, kept: int) -> None:
        self.unshelve_at = math.inf
        self._counters, self._kept = counters, kept
        self._held: dict[int, dict[int, Stored]] = {}

    def load(self, reader: Reader) -> None:
        for stored in alarms.select(reader, "(until = ? OR shelved_until > 0)", math.inf):
            self._hold(stored)

    def active(self) -> list[Stored]:
        return [stored for stored in self._all() if stored.alarm["active"]]

    def record(self, change: Change, stream: Stream, events: Iterable[AlarmEvent], now: float) -> None:
        """Take what a stream's watch reported."""
        for event in events:
            held = self._of(stream)
            old = next((s for s in held if s.alarm["active"] and s.number == event["number"]), None)
            fields = _fields(event)
            if old is not None and event["change"] != "raised":
                worse = _is_worse(stream, old.alarm, event)
                fields |= {"acknowledged": False, "acknowledged_at": None} if worse else {}
                self.write(change, old, event["change"], now, fields, notify=worse)
                continue
            # A shelf also covers the same trouble when it comes back.
            alike = [s.alarm for s in held if _subject(s.alarm) == _subject(event)]
            shelf = max((alarm["shelved_until"] or 0.0 for alarm in alike), default=0.0)
            origin = {"id": self._counters.alarm + 1, "stream": stream.name, "raised_at": now}
            new = origin | fields | UNTOUCHED | {"shelved_until": shelf if shelf > now else None}
            stored = Stored(stream.id, event["number"], cast(Alarm, new))
            is_note = event["change"] == "noted"
            self.write(change, stored, "noted" if is_note else "raised", now, {}, notify=not is_note)
        self._end(change, stream, now, spared=[event["number"] for event in stream.watch.alarms])

    def end_all(self, change: Change, stream: Stream, now: float) -> None:
        self._end(change, stream, now, spared=[])

    def unshelve(self, change: Change, now: float) -> None:
        """An alarm that is still active when its shelf runs out calls for a person again."""
        for stored in self._all():
            if (stored.alarm["shelved_until"] or math.inf) <= now:
                self.write(change, stored, "unshelved", now, {"shelved_until": None}, stored.alarm["active"])
        self.unshelve_at = min((s.alarm["shelved_until"] or math.inf for s in self._all()), default=math.inf)

    def settle(self, change: Change, reader: Reader, stream: Stream, label: Range, now: float) -> None:
        """A person has said what a range was, so the alarms that lie mostly in it need nobody."""
        for stored in (
            alarms.unhandled(reader, stream.id, label.start, label.end) if label.end is not None else ()
        ):
            alarm = stored.alarm
            start, end = alarm["start"], stream.last_end if alarm["end"] is None else alarm["end"]
            if end is not None and min(end, label.end or 0.0) - max(start, label.start) > (end - start) / 2:
                fields = {"acknowledged": True, "acknowledged_at": now, "label_id": label.id}
                self.write(change, stored, "labelled", now, fields)

    def rename_class(self, change: Change, reader: Reader, old: Label, new: Label) -> None:
        for stored in alarms.labelled(reader, class_key(old)):
            self._amend(change, stored, {"label": new})

    def alike(self, stored: Stored) -> list[Stored]:
        """The other active or shelved alarms about the same trouble on the same device."""
        others = self._held.get(stored.stream, {}).values()
        subject, own = _subject(stored.alarm), stored.alarm["id"]
        return [s for s in others if _subject(s.alarm) == subject and s.alarm["id"] != own]

    def write(
        self,
        change: Change,
        stored: Stored,
        what: AlarmChange,
        now: float,
        fields: dict[str, Any],
        notify: bool = False,
    ) -> bytes:
        """Change an alarm and log that. Returns the alarm as JSON."""
        number = self._counters.alarm = self._counters.alarm + 1
        data = self._amend(change, stored, fields | {"change": what, "event": number})
        change.put(alarms.EVENTS, number, stored.alarm["id"], stored.stream, now, int(notify), data)
        if number > self._kept and number % min(self._kept, _EVENTS_BETWEEN_TRIMS) == 0:
            alarms.trim(change, number - self._kept)
        return data

    def _amend(self, change: Change, stored: Stored, fields: dict[str, Any]) -> bytes:
        alarm = cast(Alarm, stored.alarm | fields)
        alarm["text"] = _text(alarm)
        self._hold(stored := stored._replace(alarm=alarm))
        return alarms.put(change, stored)

    def _end(self, change: Change, stream: Stream, now: float, spared: list[int]) -> None:
        for stored in self._of(stream):
            if stored.alarm["active"] and stored.number not in spared:
                end = max(stored.alarm["start"], stream.last_end or -math.inf)
                self.write(change, stored, "cleared", now, {"active": False, "end": end})

    def _hold(self, stored: Stored) -> None:
        alarm = stored.alarm
        if alarm["active"] or alarm["shelved_until"]:
            self._held.setdefault(stored.stream, {})[alarm["id"]] = stored
            self.unshelve_at = min(self.unshelve_at, alarm["shelved_until"] or math.inf)
        elif (own := self._held.get(stored.stream, {})).pop(alarm["id"], None) and not own:
            del self._held[stored.stream]

    def _of(self, stream: Stream) -> list[Stored]:
        return list(self._held.get(stream.id, {}).values())

    def _all(self) -> list[Stored]:
        return [stored for own in list(self._held.values()) for stored in list(own.values())]


def _fields(event: AlarmEvent) -> dict[str, Any]:
    fields = {name: value for name, value in event.items() if name not in ("number", "change")}
    return fields | {"active": event["end"] is None, "sensor": next(iter(event["sensors"]), None)}


def _subject(alarm: Alarm | AlarmEvent) -> object:
    return alarm["kind"], alarm["label"]


def _is_worse(stream: Stream, old: Alarm, event: AlarmEvent) -> bool:
    """Whether an alarm has become something that nobody has seen yet. A name that a person gave it is no news."""
    if event["change"] != "changed" or _subject(old) == _subject(event):
        return False
    given = [class_key(own.label) for own in stream.ranges if own.id == old["label_id"]]
    if event["label"] is not None:
        return class_key(event["label"]) not in given
    return SEVERITIES.index(event["severity"]) > SEVERITIES.index(old["severity"])


def _text(alarm: Alarm) -> str:
    if alarm["severity"] == "info" and alarm["kind"] == "state":
        return f"now {alarm['label']}" + ("" if alarm["previous"] is None else f", was {alarm['previous']}")
    return describe(alarm["kind"], alarm["label"], alarm["sensors"])
