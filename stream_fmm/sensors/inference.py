"""Telling a sensor's kind and period from its samples, its name and its unit. In doubt it is a level."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.column_names import split_unit
from stream_fmm.sensors.sensor import MAX_SECONDS, MAX_STATES, MIN_SECONDS, Kind, Sensor
from stream_fmm.sensors.setup import WINDOW_WITHOUT_PERIODS

KIND_REASONS: dict[Kind, str] = {
    "level": "an ordinary reading",
    "held": "reported only on change, so its last value stands",
    "state": "text or codes, so the time in each state counts",
    "angle": "an angle, so the end of a turn is beside its start",
    "counter": "a running total, so its rate counts",
}

_MOST_SAMPLES = 100_000
FEWEST_SAMPLES = 4
_UNHURRIED_SAMPLES = 16
_PATIENCE_WINDOWS = 10
_FASTEST_HELD_SECONDS = 0.5
_RISES_WITHOUT_A_HINT = 100

_STATE_WORDS = re.compile(r"state|mode|status|code|gear|recipe|program")
_HEADING_WORDS = re.compile(r"(wind)?dir(ection)?|heading|azimuth|yaw|compass|course|wd")
_TOTAL_WORDS = re.compile(
    r"total(i[sz]er|s)?|count(er|s)?|odometer|energy|uptime|runtime|hours|cycles|bytes|pulses"
)
_ENERGY_UNITS = re.compile(r"[kmg]?(wh|varh|vah)")
_AMOUNT_UNITS = re.compile(r"|m3|m³|l|gal|ft3|km|mi|kg|t|[kmg]?j|[kmg]?b|h|s|pcs|ah")
_ANGLE_UNITS = re.compile(r"|°|º|deg(rees?)?|rad(ians?)?")


def infer_sensors(
    samples: Mapping[str, tuple[Any, Any]], units: Mapping[str, str | None] | None = None
) -> dict[str, Sensor]:
    """All the sensors of one stream, from a time for each value. Values may be text."""
    series = {name: _tidy(times, values) for name, (times, values) in samples.items()}
    clocks = Counter(times.tobytes() for times, _ in series.values())
    everyone = np.unique(np.concatenate([np.empty(0), *map(np.frombuffer, clocks)]))
    return {
        name: _infer(name, (units or {}).get(name), times, values, everyone, clocks[times.tobytes()] > 1)
        for name, (times, values) in series.items()
    }


def agreed(streams: Iterable[Mapping[str, Sensor]]) -> dict[str, Sensor]:
    """One declaration from those of several streams: the kind that most show, and their middle period.

    A stream in which an angle never wraps or a total stands still shows a level, so those kinds count double.
    """
    seen = defaultdict(list)
    for stream in streams:
        for name, sensor in stream.items():
            seen[name].append(sensor)
    found = {}
    for name, sensors in seen.items():
        votes = Counter(
            own.kind for own in sensors + [own for own in sensors if own.kind not in ("level", "held")]
        )
        kind = max(votes, key=lambda kind: (votes[kind], kind != "held"))
        alike = sorted((own for own in sensors if own.kind == kind), key=lambda own: own.period or math.inf)
        found[name] = alike[(len(alike) - 1) // 2]
    return found


def can_tell(name: str, times: Floats, newest: float, window: float | None) -> bool:
    """Whether a live sensor has shown enough of itself, now that its stream has reached `newest`.

    A few evenly spaced samples do. One that is silent for long is held, unless its name calls for a period.
    """
    steps, (word, unit) = np.diff(np.unique(times)), _hints(name, None)
    counts = _TOTAL_WORDS.fullmatch(word) and not _ENERGY_UNITS.fullmatch(unit)
    if len(times) >= _UNHURRIED_SAMPLES and (
        len(steps) >= FEWEST_SAMPLES or len(times) >= 4 * _UNHURRIED_SAMPLES
    ):
        return True
    if len(steps) >= FEWEST_SAMPLES - 1 and steps.max() <= 1.5 * steps.min() and not counts:
        return True
    periodic = counts or _ENERGY_UNITS.fullmatch(unit) or _HEADING_WORDS.fullmatch(word)
    return not periodic and newest - float(times.min()) > _PATIENCE_WINDOWS * (
        window or WINDOW_WITHOUT_PERIODS
    )


def _tidy(times: Any, values: Any) -> tuple[Floats, Floats | None]:
    """The first sound samples in time order, with None for values that are mostly text."""
    times, cells = np.asarray(times, np.float64)[:_MOST_SAMPLES], np.asarray(values)[:_MOST_SAMPLES]
    if cells.dtype.kind not in "biuf":
        cells = np.asarray(values, object)[:_MOST_SAMPLES]
        text = np.array([isinstance(cell, str) for cell in cells.tolist()], bool)
        cells = np.where(text, np.nan, cells).astype(np.float64)
        if text.sum() > np.isfinite(cells).sum():
            return np.unique(times[np.isfinite(times)]), None
    sound = np.isfinite(times) & np.isfinite(cells)
    times, firsts = np.unique(times[sound], return_index=True)
    return times, cells[sound][firsts].astype(np.float64)


def _hints(name: str, unit: str | None) -> tuple[str, str]:
    """The last word of a name, and the unit, which the name may end with."""
    bare, own = split_unit(name)
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", bare).lower()) or [""]
    if len(words) > 1 and (_ENERGY_UNITS.fullmatch(words[-1]) or _ANGLE_UNITS.fullmatch(words[-1])):
        own = own or words.pop()
    return words[-1], (unit or own or (words[-1] if _ENERGY_UNITS.fullmatch(words[-1]) else "")).lower()


def _infer(
    name: str, unit: str | None, times: Floats, values: Floats | None, everyone: Floats, shared: bool
) -> Sensor:
    """`everyone` has the times of all the stream's sensors, and `shared` says that another has just the same."""
    gaps, (word, measure) = np.diff(times), _hints(name, unit)
    period = _period(gaps) if len(gaps) else None
    on_change = period is None or len(times) < min(FEWEST_SAMPLES, len(everyone))
    if period and values is not None and not shared:
        on_change = on_change or _is_on_change(times, values, period, everyone)
    if values is None or (_STATE_WORDS.fullmatch(word) and not measure and _are_codes(values)):
        even = period and np.mean(np.abs(gaps - period) < period / 2) > 0.9 and len(times) >= FEWEST_SAMPLES
        return Sensor(period if even else None, unit, "state")
    if period and _is_total(values, word, measure):
        return Sensor(
            _period(np.sort(gaps)[-max(len(gaps) // 5, 1) :]) if on_change else period, unit, "counter"
        )
    if period and (turn := _full_turn(values, word, measure)):
        return Sensor(period, unit or ("rad" if turn < 360 else None), "angle")
    return Sensor(None, unit, "held") if on_change else Sensor(period, unit)


def _period(gaps: Floats) -> float:
    """The usual gap, as the roundest period or frequency within its error.

    That is the median, or the mean of the gaps near it if jitter or coarse times spread them.
    """
    gap = float(np.quantile(gaps, 0.5, method="lower"))
    usual = gaps[np.abs(gaps - gap) <= max(0.25 * gap, 1.5 * MIN_SECONDS)]
    if len(equal := usual[np.abs(usual - gap) <= MIN_SECONDS / 2]) >= 0.9 * len(usual):
        usual = equal
    spread = 3 * float(usual.std()) / math.sqrt(len(usual)) + MIN_SECONDS / len(usual)
    gap, error = float(usual.mean()), min(spread, 0.01 * gap)
    rounded = (
        period
        for digits in range(1, 18)
        for period in (float(f"{gap:.{digits}g}"), 1 / float(f"{1 / gap:.{digits}g}") if gap < 1 else 0.0)
    )
    period = next(period for period in rounded if abs(period - gap) <= max(error, 2e-4 * gap))
    return min(max(period, MIN_SECONDS), MAX_SECONDS)


def _is_on_change(times: Floats, values: Floats, period: float, everyone: Floats) -> bool:
    """It hardly ever repeats a value, and falls silent again and again in a way that a pause in recording does not."""
    gaps, repeats = np.diff(times), np.mean(np.diff(values) == 0)
    if period < _FASTEST_HELD_SECONDS or repeats > 0.1:
        return False
    # Coarse values that never repeat are the sign of a report on change, however short the gaps.
    coarse = not repeats and len(values) >= 4 * len(np.unique(values))
    if coarse and np.mean(np.abs(gaps - period) > period / 2) > 0.05:
        return True
    long = gaps > 3 * period
    others = everyone.searchsorted(times[1:] - period) > everyone.searchsorted(times[:-1] + period)
    telling = (
        (long & others).sum() >= 3 or (long[1:] & long[:-1]).any() or (long.sum() >= 2 and long.mean() > 0.05)
    )
    return bool(telling and gaps[long].sum() > 0.2 * gaps.sum())


def _are_codes(values: Floats) -> bool:
    return bool((values == np.rint(values)).all()) and len(np.unique(values)) <= MAX_STATES // 2


def _is_total(values: Floats, word: str, unit: str) -> bool:
    """It never falls, but for a rare reset to near zero."""
    steps = np.diff(values)
    falls, rises = steps < 0, int((steps > 0).sum())
    if values.min() < 0 or (values[1:][falls] > values[:-1][falls] / 2).any() or 8 * falls.sum() > rises:
        return False
    if _ENERGY_UNITS.fullmatch(unit) or (_TOTAL_WORDS.fullmatch(word) and rises >= 2):
        return True
    return bool(_AMOUNT_UNITS.fullmatch(unit)) and rises >= _RISES_WITHOUT_A_HINT and int(falls.sum()) <= 2


def _full_turn(values: Floats, word: str, unit: str) -> float | None:
    """360 or 2π, for values that are named as a heading or are seen to wrap around."""
    low, high, steps = values.min(), values.max(), np.abs(np.diff(values))
    for turn in (math.tau, 360.0) if _ANGLE_UNITS.fullmatch(unit) else ():
        if (
            (unit and unit.startswith("rad") != (turn < 360))
            or low < -0.501 * turn
            or high > min(low, 0) + 1.001 * turn
        ):
            continue
        if _HEADING_WORDS.fullmatch(word) and (unit or (turn == 360 and max(high, -low) > 10)):
            return turn
        ends = (0.0, turn) if low >= 0 else (-turn / 2, turn / 2)
        near = [len(np.unique(values[np.abs(values - end) < 0.05 * turn])) for end in ends]
        wraps = np.count_nonzero(steps > 0.9 * turn)
        if (
            min(near) >= 3
            and wraps >= 2
            and 2 * wraps > np.count_nonzero(steps > 0.5 * turn)
            and (high - low) > 0.98 * turn
        ):
            return turn
    return None
