"""One look at all of the sorted samples: their sensors, their extent and the runs of any label column."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.files.notes import Notes, listing
from stream_fmm.files.options import FileError, Options, require
from stream_fmm.history import Series
from stream_fmm.sensors import KIND_REASONS, Kind, Sensor, agreed, infer_sensors
from stream_fmm.teaching.classes import fold

_ROUND_SECONDS = [digit * 10.0**power for power in range(-6, 1) for digit in (1, 2, 5)]
_ROUND_SECONDS += [10, 20, 30, 60, 120, 300, 600, 900, 1800, *(3600 * hours for hours in (1, 2, 6, 12, 24))]
_USUAL_SAMPLES, _MOST_SAMPLES, _WINDOWS_AN_EPISODE = 10, 100, 4
_STREAMS_JUDGED = 15


@dataclass(slots=True)
class Span:
    """The times of a stream's first and last samples, and how many it has."""

    first: float = math.inf
    last: float = -math.inf
    samples: int = 0


@dataclass(slots=True)
class Survey:
    """Pass it every stream's samples, in any number of pieces."""

    units: Mapping[str, str]
    streams: defaultdict[str, Span] = field(default_factory=lambda: defaultdict(Span))
    counts: Counter[str] = field(default_factory=Counter)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    _judged: Counter[str] = field(default_factory=Counter)
    _opinions: list[dict[str, Sensor]] = field(default_factory=list)

    def add(self, stream: str, samples: Series) -> None:
        span = self.streams[stream]
        for sensor, (times, values) in samples.items():
            span.first, span.last = min(span.first, float(times[0])), max(span.last, float(times[-1]))
            span.samples += len(times)
            self.counts[sensor] += len(times)
            if values.dtype != object:
                low, high = self.limits.get(sensor, (math.inf, -math.inf))
                self.limits[sensor] = min(low, float(values.min())), max(high, float(values.max()))
        if any(self._judged[sensor] < _STREAMS_JUDGED for sensor in samples):
            self._judged.update(samples.keys())
            self._opinions.append(infer_sensors(samples, self.units))

    def sensors(self, states: Mapping[str, Sensor], options: Options, notes: Notes) -> dict[str, Sensor]:
        found = agreed(self._opinions) | {name: own for name, own in states.items() if name in self.counts}
        order = sorted(found, key=lambda name: (fold(name), name))
        periods = {require(name, order, "--period"): period for name, period in options.period.items()}
        kinds = {require(name, order, "--kind"): cast(Kind, kind) for name, kind in options.kind.items()}
        if len(found) == self.counts.total() and not periods:
            raise FileError(
                "no sensor has two samples, so no period can be inferred: pass --period SENSOR=SECONDS"
            )
        for name in periods.keys() | kinds.keys():
            own = found[name]
            kind = kinds.get(name, "level" if own.kind == "held" else own.kind)
            if name in states and kind != "state":
                raise FileError(f"{name!r} holds text, so its kind can only be state")
            if not (period := periods.get(name, own.period)) and kind not in ("held", "state"):
                raise FileError(f"{name!r} shows no steady period, which a {kind} needs: pass --period too")
            found[name] = replace(own, period=period, kind=kind, states=own.states * (kind == "state"))
        for kind, reason in KIND_REASONS.items():
            if kind != "level" and (
                own_names := [n for n in order if found[n].kind == kind and n not in kinds]
            ):
                notes.say(f"of kind {kind} (--kind): {listing(own_names)}; {reason}")
        return {name: found[name] for name in order}


def run_edges(times: Floats, marks: Floats) -> Floats:
    """Only the first and last row of each run of a label, as two columns."""
    changes = np.flatnonzero(marks[1:] != marks[:-1])
    rows = np.unique(np.concatenate([[0], changes, changes + 1, [len(times) - 1]]))
    return np.column_stack([times[rows], marks[rows]])


def round_length(seconds: float) -> float:
    return round(max((length for length in _ROUND_SECONDS if length <= seconds * 1.05), default=1e-6), 6)


def default_window(
    periods: Sequence[float], episode_seconds: float | None, held: bool = False
) -> tuple[float, str]:
    """A window, and the reason for it.

    The slowest period is the model's own default. But where all sensors share a rate it would leave one
    sample in a window, with nothing to measure. Then a round length is chosen that still fits the episodes.
    A `held` value needs no samples, so more windows serve it better than longer ones.
    """
    fastest, slowest = min(periods), max(periods)
    longest = fastest * _USUAL_SAMPLES
    if episode_seconds is not None:
        longest = min(fastest * _MOST_SAMPLES, episode_seconds / (20 if held else _WINDOWS_AN_EPISODE))
    window = round_length(longest)
    if slowest >= 2 * fastest or window < 2 * slowest:
        return slowest, "the slowest period"
    return window, f"about {window / fastest:.0f} samples; the slowest period would hold only one"
