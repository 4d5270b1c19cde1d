"""A seeded fleet of simulated pumps, with rare faults and a maintenance log that runs late.

No single reading gives a fault away: pumps differ from each other, their load wanders, and a mild fault
moves a sensor less than either does. What a pump reports does not depend on how the reads are split.

>>> pump = make_fleet(pumps=1, seed=3)[0]
>>> {sensor: len(values) for sensor, (times, values) in pump.read(until=2).items()}
{'vibration': 200, 'pressure': 20, 'flow': 20, 'temperature': 2}
"""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.sensors import Sensor

SENSORS = {
    "vibration": Sensor(period=0.01, unit="mm/s"),
    "pressure": Sensor(period=0.1, unit="bar"),
    "flow": Sensor(period=0.1, unit="l/min"),
    "temperature": Sensor(period=1.0, unit="°C"),
}
WINDOW = 4.0
HOP = 2.0

NORMAL = "normal"
CAVITATION, BEARING_WEAR, LEAK = FAULTS = ("cavitation", "bearing wear", "leak")
LOOSE_MOUNT = "loose mount"
"""A fault that never happens by itself: `Pump.break_down` brings it about."""

_FAULT_CHANCE = 0.35
_ONSET_SECONDS = 6.0

Samples = dict[str, tuple[Floats, Floats]]
"""Sensor names to times and values."""


@dataclass(frozen=True, slots=True)
class Episode:
    """A stretch of one state, and the time at which it reaches the maintenance log."""

    start: float
    end: float
    label: str
    severity: float
    logged_at: float


class Pump:
    """One pump. Times are seconds, and it starts running at `origin`, with no fault for `quiet` seconds."""

    def __init__(
        self, name: str, seed: np.random.SeedSequence, origin: float = 0.0, quiet: float = 0.0
    ) -> None:
        build, self._fate, *noises = map(np.random.default_rng, seed.spawn(2 + len(SENSORS)))
        self.name = name
        self._origin = origin
        self._quiet_until = origin + quiet
        self._noise = dict(zip(SENSORS, noises, strict=True))
        self._samples_read = dict.fromkeys(SENSORS, 0)
        self._episodes: list[Episode] = []
        self._logged_until = -math.inf
        self.gain = {sensor: build.normal(1, 0.025) for sensor in SENSORS}
        self._shaft_hertz = build.uniform(23.5, 24.5)
        self._load_seconds = build.uniform([50, 170, 500], [90, 300, 900])
        self._load_phases = build.uniform(0, math.tau, 3)

    def read(self, until: float) -> Samples:
        """The samples since the last read, up to but not including `until`."""
        self._plan(until)
        samples = {}
        for name, sensor in SENSORS.items():
            first, period = self._samples_read[name], cast(float, sensor.period)
            stop = max(first, math.ceil(round((until - self._origin) / period, 3)))
            self._samples_read[name] = stop
            elapsed = np.arange(first, stop, dtype=np.float64) * period
            samples[name] = (self._origin + elapsed, self.gain[name] * self._measure(name, elapsed))
        return samples

    def episodes(self, until: float) -> list[Episode]:
        """The truth: every episode that starts before `until`."""
        self._plan(until)
        return [episode for episode in self._episodes if episode.start < until]

    def read_log(self, until: float) -> list[Episode]:
        """The episodes that reached the maintenance log since the last look, up to `until`."""
        since, self._logged_until = self._logged_until, until
        return [episode for episode in self.episodes(until) if since < episode.logged_at <= until]

    def break_down(self, label: str, start: float, end: float) -> None:
        """Replace what was to happen from `start` on with a severe fault that nobody logs."""
        self._episodes = [replace(episode, end=min(episode.end, start)) for episode in self.episodes(start)]
        self._episodes.append(Episode(start, end, label, severity=1.0, logged_at=math.inf))

    def _plan(self, until: float) -> None:
        while (start := self._episodes[-1].end if self._episodes else self._origin) < until:
            may_fail = bool(self._episodes) and self._episodes[-1].label == NORMAL
            if may_fail and start >= self._quiet_until and self._fate.random() < _FAULT_CHANCE:
                label, severity = FAULTS[self._fate.integers(len(FAULTS))], self._fate.uniform(0.3, 1)
                end = start + int(self._fate.integers(35, 80))
            else:
                label, severity = NORMAL, 0.0
                end = start + int(self._fate.integers(90, 210))
            self._episodes.append(Episode(start, end, label, severity, end + self._fate.uniform(20, 90)))

    def _severity(self, label: str, elapsed: Floats) -> Floats:
        """How bad one fault is at each time: it sets in over a few seconds, and a repair ends it at once."""
        severity = np.zeros_like(elapsed)
        for episode in reversed(self._episodes):
            start, end = episode.start - self._origin, episode.end - self._origin
            if not len(elapsed) or end <= elapsed[0]:
                break
            if episode.label == label:
                onset = np.clip((elapsed - start) / _ONSET_SECONDS, 0, 1)
                severity += episode.severity * onset * (elapsed < end)
        return severity

    def _load(self, elapsed: Floats) -> Floats:
        waves = np.sin(math.tau * elapsed[:, None] / self._load_seconds + self._load_phases)
        return np.asarray(1 + (waves * [0.02, 0.05, 0.07]).sum(axis=1))

    def _measure(self, sensor: str, elapsed: Floats) -> Floats:
        noise = self._noise[sensor].standard_normal(len(elapsed))
        load = self._load(elapsed)
        cavitation, wear, leak, loose = (self._severity(label, elapsed) for label in (*FAULTS, LOOSE_MOUNT))
        match sensor:
            case "vibration":
                turns = self._shaft_hertz * elapsed
                shaft = 2.0 * load * np.sin(math.tau * turns)
                knocks = 4.0 * wear * np.exp(-12 * (0.13 * turns % 1))
                rocking = 4.5 * loose * np.sin(math.tau * turns / 3)
                return np.asarray(shaft + knocks + rocking + (0.6 + 0.7 * cavitation) * noise)
            case "pressure":
                head = 6.4 - 2.0 * load**2 - 0.55 * leak - 0.15 * cavitation
                return np.asarray(head + (0.05 + 0.06 * cavitation + 0.1 * loose) * noise)
            case "flow":
                return np.asarray(120 * load * (1 - 0.12 * leak - 0.04 * cavitation) + 1.5 * noise)
            case _:
                return np.asarray(38 + 20 * self._load(elapsed - 30) + 3.0 * wear + 0.3 * noise)


def make_fleet(pumps: int = 8, seed: int = 0, origin: float = 0.0, quiet: float = 0.0) -> list[Pump]:
    """Pumps named `pump-1` onwards. A larger fleet begins with the same pumps as a smaller one."""
    seeds = np.random.SeedSequence(seed).spawn(pumps)
    return [Pump(f"pump-{number}", own, origin, quiet) for number, own in enumerate(seeds, start=1)]
