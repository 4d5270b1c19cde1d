"""Each device's healthy running, and the fleet's for a device that has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self, cast

import numpy as np

from stream_fmm.archive import State, expect, require
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.features import Feature
from stream_fmm.health.budget import HeldOut
from stream_fmm.health.distance import BLANK, Gauge, Measured
from stream_fmm.health.regimes import Regime, find_regimes
from stream_fmm.health.scale import Scale, known, mean, median, sound
from stream_fmm.inputs import Batch
from stream_fmm.teaching.examples import Examples

type Source = Literal["own", "fleet", "provisional"]

_FOLDS = 2
_HELD_OUT_FROM = 4
_HELD_OUT_ROWS = 4096
_ALLOWANCE = 1.12
"""Later running strays further than any stretch of the labelled running did."""
_PRIOR_LIMIT, _PRIOR_ROWS = 3.0, 4
_GROSS = 30.0
"""In spreads."""
_PASSING = 2.5
"""Widens a regime that is only passed through: windows will cut it differently next time."""
_FLEET_REGIMES = 24
_LEVELS_DIFFER, _MAGNITUDES_DIFFER = 0.02, 0.1
"""By what share two healthy devices are taken to differ, beside what the labelled ones show."""


@dataclass(frozen=True)
class Baseline:
    """One stream's. `shifts` says how far each regime reads from the fleet's class of it, on the scale."""

    source: Source
    windows: int
    scale: Scale
    gauge: Gauge
    held_out: HeldOut
    shifts: Floats
    limits: dict[float, float] = field(default_factory=dict)

    @cached_property
    def _moves(self) -> tuple[Floats, Floats]:
        logged = self.scale.floors > 0
        return np.exp(-self.shifts * logged), -self.shifts * ~logged

    def limit(self, share: float) -> float:
        """The distance that this share of healthy windows is expected to pass."""
        if share not in self.limits:
            doubt = _PRIOR_ROWS / (_PRIOR_ROWS + len(self.held_out.scores))
            measured = (1 - doubt) * self.held_out.limit(share)
            self.limits[share] = _ALLOWANCE * math.exp(measured + doubt * math.log(_PRIOR_LIMIT))
        return self.limits[share]

    def anomalies(self, measured: Measured, share: float) -> Floats:
        """1 at the limit. One sensor among many may be lost in the distance, so a gross departure counts alone."""
        anomalies, peaks = measured.distances / self.limit(share), measured.peaks
        if peaks.max(initial=0) > _GROSS:
            return np.maximum(anomalies, (peaks > _GROSS) * (np.minimum(peaks, 1e6) / _GROSS) ** 0.1)
        return anomalies

    def move(self, values: Floats, regimes: Ints) -> Floats:
        """What the fleet's usual device would read in these windows."""
        ratios, offsets = self._moves
        if len(ratios) > 1:
            ratios, offsets = ratios[regimes], offsets[regimes]
        return values * ratios + offsets

    def move_back(self, moved: Floats, regime: int) -> Floats:
        ratios, offsets = self._moves
        values: Floats = (moved - offsets[regime]) / ratios[regime]
        return values


@dataclass(frozen=True)
class Baselines:
    """The arrays have a row for each device's regimes, and then for the `fleet`'s.

    `targets` has the fleet's centre of each regime's class. `devices` has each one's windows and regimes.
    """

    scale: Scale
    gauge: Gauge
    held_out: HeldOut
    shifts: Floats
    targets: Floats
    devices: dict[str, tuple[int, list[int]]]
    fleet: list[int]
    _made: dict[str | None, Baseline] = field(default_factory=dict, init=False)

    @classmethod
    def derive(cls, examples: Examples, healthy: Flags) -> tuple[Self, Examples]:
        """`healthy` marks at least one example. Also returns all of them, moved as they would have been at the time."""
        scale = scale_of(examples, healthy)
        regimes = list(find_regimes(examples, healthy, scale))
        gauge = Gauge.fit(scale, [regime.scaled for regime in regimes], [r.may_wander for r in regimes])
        gauge.gains[[not regime.sustained for regime in regimes]] /= _PASSING
        centres = np.where(gauge.gains > 0, gauge.centres, np.nan)
        streams, labels, mains = np.array([regime[:3] for regime in regimes]).T
        is_main, sizes = mains == np.arange(len(mains)), np.array([len(regime.rows) for regime in regimes])
        targets, between = np.empty((2, *centres.shape))
        for label in set(labels.tolist()):
            own = centres[is_main & (labels == label)]
            targets[labels == label], between[labels == label] = mean(own), mean(np.square(own - mean(own)))

        fleet = _fleet(labels, is_main, sizes)
        differences = np.where(scale.floors > 0, _MAGNITUDES_DIFFER, _LEVELS_DIFFER * gauge.centres[fleet])
        widening = np.sqrt(
            1 + np.square(gauge.gains[fleet]) * (known(between[fleet]) + np.square(differences))
        )
        seen_from = np.array([regime.seen_from for regime in regimes])
        references = np.array([regime.reference() for regime in regimes])[seen_from]
        numbers, devices = np.arange(len(fleet)) + len(regimes), {}
        for number, name in enumerate(examples.stream_names):
            if len(own := np.flatnonzero(streams == number)):
                lacking = numbers[~np.isin(labels[fleet], labels[own])]
                devices[name] = int(sizes[own].sum()), [*own.tolist(), *lacking.tolist()]
        baselines = cls(
            scale,
            gauge._replace(
                centres=np.vstack([gauge.centres, gauge.centres[fleet]]),
                gains=np.vstack([gauge.gains, gauge.gains[fleet] / widening]),
            ),
            _held_out(scale, regimes, streams),
            known(np.vstack([references - targets, (centres[seen_from] - centres[mains])[fleet]])),
            np.vstack([targets, targets[fleet]]),
            devices,
            numbers.tolist(),
        )
        return baselines, baselines._moved(examples, healthy, regimes)

    def of(self, stream: str | None) -> Baseline:
        name = stream if stream in self.devices else None
        if name not in self._made:
            windows, own = (0, self.fleet) if name is None else self.devices[name]
            shared = self.scale, self.gauge.only(own), self.held_out, self.shifts[own]
            self._made[name] = Baseline("fleet" if name is None else "own", windows, *shared)
        return self._made[name]

    def adopt(self, other: Baseline) -> Baseline:
        """A baseline that was learned apart from these, with its shifts from this fleet."""
        centres = np.where(other.gauge.gains > 0, other.scale.readings(other.gauge.centres), np.nan)
        nearest = self.of(None).gauge.measure(centres).regimes
        return replace(other, shifts=known(self.scale(centres) - self.targets[self.fleet][nearest]))

    def as_strangers_read(self, moved: Floats, random: np.random.Generator) -> Floats:
        """Each window on a made-up device, whose shift is a random mix of two known devices'."""
        shifts, logged = self.shifts[[own[0] for _, own in self.devices.values()]], self.scale.floors > 0
        pairs, weights = (
            random.integers(len(shifts), size=(2, len(moved))),
            random.uniform(-1, 1, (2, len(moved), 1)),
        )
        mixed = (shifts[pairs] * weights).sum(axis=0)
        values: Floats = moved * np.exp(mixed * logged) + mixed * ~logged
        return values

    def _moved(self, examples: Examples, healthy: Flags, regimes: Sequence[Regime]) -> Examples:
        """Each episode is set against the healthy windows before it, so it shows the drift that answers will meet.

        The windows of regimes that are only passed through are left out.
        """
        values, moved = examples.batch.values, np.empty_like(examples.batch.values)
        firsts = np.flatnonzero(np.diff(examples.episodes, prepend=-1)).tolist()
        for first, stop in zip(firsts, [*firsts[1:], len(values)], strict=True):
            name = None if (number := examples.streams[first]) < 0 else examples.stream_names[number]
            own = self.devices[name][1] if name in self.devices else self.fleet
            lasting = [index for index in own if index < len(regimes) and regimes[index].sustained]
            own = [index for index in lasting if regimes[index].rows[0] < stop] or lasting or own
            gauge, shifts = self.gauge.only(own), self.shifts[own]
            nearest = gauge.measure(values[first:stop]).regimes if len(own) > 1 else np.zeros(1, np.int64)
            for place in set(nearest.tolist()) if lasting else ():
                shifts[place] = known(regimes[own[place]].reference(first) - self.targets[own[place]])
            then = Baseline("own", 0, self.scale, gauge, self.held_out, shifts)
            moved[first:stop] = then.move(values[first:stop], nearest)
        kept = ~healthy
        for regime in regimes:
            kept[regime.rows] = regime.sustained
        return replace(examples, batch=Batch(examples.batch.names, moved)).rows(kept)

    def state(self) -> State:
        return {
            "steps": self.scale.steps,
            "gauge": self.gauge._asdict(),
            "held_out": self.held_out.scores,
            "shifts": self.shifts,
            "targets": self.targets,
            "devices": [[name, *own] for name, own in self.devices.items()],
            "fleet": self.fleet,
        }

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        gauge = Gauge.from_state(state["gauge"], width)
        devices = {name: (windows, own) for name, windows, own in state["devices"]}
        for own in (state["fleet"], *(own for _, own in devices.values())):
            require(0 <= min(own) <= max(own) < len(gauge.centres))
        return cls(
            Scale(gauge.floors, expect(state["steps"], np.float64, width), gauge.context),
            gauge,
            HeldOut.from_state(state["held_out"]),
            expect(state["shifts"], np.float64, *gauge.centres.shape),
            expect(state["targets"], np.float64, *gauge.centres.shape),
            devices,
            state["fleet"],
        )


def scale_of(examples: Examples, usual: Flags) -> Scale:
    """For features that usually read as in these examples."""
    values = examples.batch.values
    episodes = np.split(np.flatnonzero(usual), np.flatnonzero(np.diff(examples.episodes[usual])) + 1)
    means = np.array([mean(sound(values[rows])) for rows in episodes[:: len(episodes) // 64 + 1]])
    return Scale.of(cast(Sequence[Feature], examples.batch.names), median(means))


def _fleet(labels: Ints, is_main: Flags, sizes: Ints) -> Ints:
    """The regimes that stand for the fleet: main ones and others in equal numbers, and some of every class."""
    kinds, ranks = 2 * labels + is_main, np.empty(len(labels), np.int64)
    for kind in set(kinds.tolist()):
        ranks[kinds == kind] = np.argsort(np.argsort(-sizes[kinds == kind], kind="stable"))
    return np.lexsort((-sizes, ranks))[:_FLEET_REGIMES]


def _held_out(scale: Scale, regimes: Sequence[Regime], streams: Ints) -> HeldOut:
    """Each stretch of each regime is measured by a gauge fitted without it, as neighbours are near copies."""
    usable = [
        number
        for number, regime in enumerate(regimes)
        if regime.sustained and len(regime.rows) >= _HELD_OUT_FROM
    ]
    total = np.cumsum([len(regimes[number].rows) for number in usable])
    usable = usable[:: int(total[-1]) // _HELD_OUT_ROWS + 1] if len(usable) > 64 else usable
    windows, streams, distances = (
        [regimes[number].scaled for number in usable],
        streams[usable],
        [np.empty(0)],
    )
    may_wander = [regimes[number].may_wander for number in usable]
    for fold in range(_FOLDS if usable else 0):
        hidden = [np.arange(len(rows)) * _FOLDS // len(rows) == fold for rows in windows]
        gauge = Gauge.fit(scale, [rows[~own] for rows, own in zip(windows, hidden, strict=True)], may_wander)
        gauge = gauge._replace(floors=0 * scale.floors)
        for stream, rows, own in zip(streams, windows, hidden, strict=True):
            distances.append(gauge.only(np.flatnonzero(streams == stream)).measure(rows[own]).distances)
    scores = np.concatenate(distances)
    return HeldOut(np.log(np.maximum(scores[scores != BLANK], 0.5)))
