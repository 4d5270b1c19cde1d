"""Ranking the ranges that are most worth a label."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_fmm.health import Provisional
from stream_fmm.history import History
from stream_fmm.inputs import Label
from stream_fmm.model import Model
from stream_fmm.streams import Stream
from stream_fmm.suggestions.contradictions import Witness, contradicted
from stream_fmm.suggestions.results import Place, Suggestion, SuggestionKind
from stream_fmm.suggestions.stretches import Scan, Stretch, runs
from stream_fmm.teaching.classes import Key, class_key
from stream_fmm.teaching.examples import stack
from stream_fmm.teaching.labels import Range, Span, spans_of, touching

_LOOK_BACK, _SHORTEST_LOOK_BACK = 200_000, 500
"""The windows that a first scan reads, of all streams together and of each."""
_MOST_STRETCHES = 500
_ALIKE = 0.7
"""The cosine between two stretches' departures from their baselines, above which they form a group."""


class Device(NamedTuple):
    """A live stream as the job sees it."""

    id: int
    name: str
    windows: int
    last_end: float
    has_baseline: bool
    provisional: Provisional
    ranges: Sequence[Range]

    @classmethod
    def of(cls, stream: Stream, healthy: frozenset[Key]) -> Device:
        has_baseline = any(count and span.key in healthy for span, count in stream.counts.items())
        last_end, provisional = stream.last_end or 0.0, copy(stream.provisional)
        return cls(
            stream.id, stream.name, stream.windows, last_end, has_baseline, provisional, list(stream.ranges)
        )


class _Unknown(NamedTuple):
    device: Device
    stretch: Stretch
    label: Label | None
    direction: np.ndarray


class Suggesting:
    """It copies what it needs, and may then run on any thread. It leaves its `scans` for the next to go on from."""

    def __init__(
        self, model: Model, devices: Sequence[Device], history: History, needed: int, scans: dict[int, Scan]
    ) -> None:
        self.devices, self.history, self.needed = devices, history, needed
        self.kept, self.scans = scans, dict(scans)
        self.fit, self.taught, self.names = model.fit, list(model.taught.values()), dict(model.names)
        self.healthy, self.false_alarms = model.healthy, model.false_alarms
        self.features, self.window, self.hop = model.setup.features, model.window or 1.0, model.hop or 1.0

    def run(self, limit: int = 50) -> list[Suggestion]:
        """The best of each kind comes first, then the second best of each, and so on."""
        self.scans = {device.id: self._scan(device) for device in self.devices}
        self.kept.clear()
        self.kept.update(self.scans)
        kinds = (self._unknown(), self._contradicted(), self._without_baseline(), self._undecided())
        ranked = [sorted(kind, key=lambda own: -own["windows"]) for kind in kinds]
        places = [(place, own) for kind in ranked for place, own in enumerate(kind)]
        return [own for _, own in sorted(places, key=lambda pair: pair[0])][:limit]

    def _scan(self, device: Device) -> Scan:
        def read(scan: Scan, low: float) -> Scan:
            parts = self.history.windows(device.id, low, device.last_end)
            return scan.extended(parts, self.features, self.hop, self.needed)

        earliest = device.last_end - self.hop * max(_LOOK_BACK // len(self.devices), _SHORTEST_LOOK_BACK)
        if (scan := self.scans.get(device.id)) and earliest <= scan.end < device.last_end:
            scan = read(scan, math.nextafter(scan.end, math.inf))
        # If the counts disagree, older windows were backfilled.
        return (
            scan
            if scan and scan.windows == device.windows
            else replace(read(Scan(), earliest), windows=device.windows)
        )

    def _unknown(self) -> Iterator[Suggestion]:
        """The longest stretch leads each group of alike ones."""
        unsettled = [(device, stretch) for device in self.devices for stretch in self._unsettled(device)]
        longest = sorted(unsettled, key=lambda pair: -pair[1].windows)[:_MOST_STRETCHES]
        found = [own for pair in longest if (own := self._judged_today(*pair))]
        directions, left = np.array([own.direction for own in found]), np.ones(len(found), bool)
        for place, first in enumerate(found):
            if not left[place]:
                continue
            members = (
                left & (directions @ first.direction > _ALIKE) & [own.label == first.label for own in found]
            )
            members[place] = True
            group, left = [found[member] for member in np.flatnonzero(members)], left & ~members
            sensors = [name for name, _ in first.stretch.sensors.most_common(3)]
            reason = "Unlike healthy running" + (f" in {', '.join(sensors)}" if sensors else "")
            if first.label is None:
                reason += ", and like no fault that was taught."
            else:
                reason += f". It was unknown at the time, and now looks like {first.label}."
            if len(group) > 1:
                reason += f" It happened {len(group)} times."
            [where, *similar] = [Place(stream=d.name, start=s.start, end=s.end) for d, s, *_ in group]
            windows = sum(own.stretch.windows for own in group)
            yield _suggestion("unknown", where, windows, reason, first.label) | {
                "sensors": sensors,
                "similar": similar,
            }

    def _unsettled(self, device: Device) -> Iterator[Stretch]:
        """The stretches that were mostly unknown, and are mostly without a label. A healthy forecast is none."""
        spans = [
            span for span in spans_of(device.ranges, 0) if not (span.forecast and span.key in self.healthy)
        ]
        for own in self.scans[device.id].stretches:
            gaps = _gaps(spans[touching(spans, own.start, own.end)], own.start, own.end)
            unlabelled = sum(high - low for low, high in gaps) / (own.end - own.start)
            if own.windows >= self.needed and min(unlabelled, own.unknown / own.windows) >= 0.5:
                yield own

    def _judged_today(self, device: Device, stretch: Stretch) -> _Unknown | None:
        """None if today's fit calls it healthy."""
        batch = stack([stretch.sample], self.features)
        answers = self.fit.answer(batch, self.false_alarms, device.name, device.provisional)
        votes = Counter(
            (own["status"], own["label"] if own["status"] == "fault" else None) for own in answers
        )
        [((status, label), _)] = votes.most_common(1)
        if status == "normal":
            return None
        departure = np.median(self.fit.departures(batch, device.name, device.provisional), axis=0)
        direction = np.sign(departure) * np.log1p(np.maximum(np.abs(departure) - 1, 0))
        return _Unknown(device, stretch, label, direction / (np.linalg.norm(direction) or 1.0))

    def _without_baseline(self) -> Iterator[Suggestion]:
        """For each such device, the longest time that has neither a label nor a flagged stretch."""
        if self.names and self.healthy.isdisjoint(self.names) and len(self.names) > 1:
            return
        label = next((name for key, name in self.names.items() if key in self.healthy), None)
        label = label or ("normal" if "normal" in self.healthy else min(self.healthy, default=None))
        for device in self.devices if label is not None else ():
            scan = self.scans[device.id]
            taken = [(own.start, own.end) for own in scan.stretches if own.windows >= self.needed]
            taken += [span[:2] for span in spans_of(device.ranges, 0)]
            gaps = () if device.has_baseline else _gaps(sorted(taken), scan.start, scan.end)
            start, end = max(gaps, key=lambda gap: gap[1] - gap[0], default=(0.0, 0.0))
            if (
                windows := min(int((end - start - self.window) / self.hop) + 1, device.windows)
            ) > self.needed:
                reason = (
                    f"This device has no labelled healthy running. If it ran well then, label it {label}."
                )
                yield _suggestion(
                    "no_baseline", Place(stream=device.name, start=start, end=end), windows, reason, label
                )

    def _undecided(self) -> Iterator[Suggestion]:
        for device in self.devices:
            scan = self.scans[device.id]
            ends, labelled = np.array(scan.recent_ends), spans_of(device.ranges, 0)
            for batch in scan.recent:
                rows = np.flatnonzero(
                    self.fit.undecided(stack([batch], self.features), device.name, device.provisional)
                )
                run = max(runs(rows, ends, 1.5 * self.hop), key=len, default=rows)
                if len(run) >= self.needed:
                    start, end = ends.item(run[0]) - self.window, ends.item(run[-1])
                    if not labelled[touching(labelled, start, end)]:
                        reason = (
                            "These windows lie between the taught classes, so their label would teach most."
                        )
                        yield _suggestion(
                            "undecided", Place(stream=device.name, start=start, end=end), len(run), reason
                        )

    def _contradicted(self) -> Iterator[Suggestion]:
        devices, places, witnesses = {device.name: device for device in self.devices}, {}, []
        for episode in self.taught:
            if (
                (device := devices.get(episode.stream or "")) is None
                or episode.forecast
                or not len(episode.ends)
            ):
                continue
            values, left = stack([episode.batch], self.features).values, np.ones(len(episode.ends), bool)
            for own in reversed(device.ranges):
                if (
                    own.deleted
                    or own.end is None
                    or own.end < episode.ends[0]
                    or own.start > episode.ends[-1]
                ):
                    continue
                held = (
                    left & (episode.ends > own.start + self.window - 1e-6) & (episode.ends < own.end + 1e-6)
                )
                if held.any() and class_key(own.label) == episode.key:
                    left &= ~held
                    places[own.id] = Place(stream=device.name, start=own.start, end=own.end)
                    witnesses.append(Witness(own.id, episode.key, values[held]))
        doubts = {doubted.label_id: (doubted, others) for doubted, others in contradicted(witnesses)}
        for number, (doubted, others) in doubts.items():
            was, label = (self.names.get(key, key) for key in (doubted.key, others[0].key))
            similar = [places[other] for other in dict.fromkeys(other.label_id for other in others)]
            reason = f"It is labelled {was}, but looks just like other time that is labelled {label}."
            found = _suggestion("contradicted", places[number], len(doubted.values), reason, label)
            yield found | {"label_id": number, "similar": similar[-20:]}


def _suggestion(
    kind: SuggestionKind, where: Place, windows: int, reason: str, label: Label | None = None
) -> Suggestion:
    return Suggestion(
        kind=kind, **where, windows=windows, reason=reason, label=label, label_id=None, sensors=[], similar=[]
    )


def _gaps(
    taken: Iterable[tuple[float, float] | Span], start: float, end: float
) -> Iterator[tuple[float, float]]:
    """The time from `start` to `end` outside ranges that are in order of their starts."""
    for low, high, *_ in (*taken, (end, end)):
        if min(low, end) > start:
            yield start, min(low, end)
        start = max(start, high)
