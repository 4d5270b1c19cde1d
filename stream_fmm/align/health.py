"""How each sensor is doing, judged on the samples' own time."""

from collections.abc import Mapping
from typing import Literal, TypedDict

import numpy as np

from stream_fmm.align.buffer import KEPT_SAMPLES, SampleBuffer, unchanged_since
from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND, seek, to_seconds, to_ticks
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import REASONS
from stream_fmm.arrays import Floats, Ints, Records, exact_kernel

Status = Literal["ok", "missing", "stuck", "fast", "slow"]

_RATE_SAMPLES = 128
_PAUSE_STEPS = 4
_RATE_TOLERANCE = 2


class SensorHealth(TypedDict):
    """A sensor's condition now, and its counts since the stream began. `rate` is measured, in hertz."""

    status: Status
    last_seen: float | None
    last_value: float | str | None
    period: float | None
    rate: float | None
    stuck: bool
    missing: bool
    accepted: int
    duplicates: int
    late: int
    rejected: int
    reasons: dict[str, int]


def stuck_sensors(layout: Layout, buffer: SampleBuffer) -> list[str]:
    return [name for name, stuck in zip(layout.sensors, _survey(buffer)[1].tolist(), strict=True) if stuck]


def sensors_health(
    layout: Layout, buffer: SampleBuffer, present: int, faults: Mapping[str, Mapping[str, int]]
) -> dict[str, SensorHealth]:
    """Describe each sensor, given the tick that the stream has reached and the reasons counted so far."""
    (counts, stucks), tracks, window = _survey(buffer), buffer.tracks, to_ticks(layout.window)
    columns = (
        counts,
        stucks,
        _rates(buffer, counts),
        tracks["start"],
        tracks["released"],
        layout.specs["hold"],
    )
    health = {}
    for (name, sensor), count, stuck, rate, start, released, hold in zip(
        layout.setup.sensors.items(), *(column.tolist() for column in columns), strict=True
    ):
        last, reasons = buffer.ticks.item(start + count - 1) if count else NEVER, faults.get(name, {})
        missing = not count or present - last > max(hold, window)
        pace = _pace(0.0 if sensor.held else rate * (sensor.period or 0.0))
        totals = dict.fromkeys(("accepted", "duplicates", "late", "rejected"), 0)
        for reason, samples in reasons.items():
            totals[REASONS[reason][0] or "rejected"] += samples
        health[name] = SensorHealth(
            status="missing" if missing else "stuck" if stuck else pace,
            last_seen=to_seconds(last),
            last_value=sensor.decode(buffer.values[start + count - 1 : start + count])[0] if count else None,
            period=sensor.period,
            rate=rate or None,
            stuck=bool(stuck),
            missing=missing,
            accepted=released + count + totals["accepted"],
            duplicates=totals["duplicates"],
            late=totals["late"],
            rejected=totals["rejected"],
            reasons=dict(reasons),
        )
    return health


def _pace(samples_a_period: float) -> Status:
    if not samples_a_period or 1 / _RATE_TOLERANCE <= samples_a_period <= _RATE_TOLERANCE:
        return "ok"
    return "fast" if samples_a_period > 1 else "slow"


def _rates(buffer: SampleBuffer, counts: Ints) -> Floats:
    """Samples a second, leaving out steps several times the mean step; 0 with fewer than two samples."""
    back = np.arange(min(int(counts.max(initial=0)), _RATE_SAMPLES))
    ticks = buffer.ticks[buffer.tracks["start"][:, None] + np.maximum(counts[:, None] - 1 - back, 0)]
    steps, mean = ticks[:, :-1] - ticks[:, 1:], np.full(len(counts), np.inf)
    for _ in range(3):
        usual = (steps > 0) & (steps <= _PAUSE_STEPS * mean[:, None])
        mean = (steps * usual).sum(axis=1) / np.maximum(usual.sum(axis=1), 1)
    rates: Floats = TICKS_PER_SECOND / np.where(mean > 0, mean, np.inf)
    return rates


def _survey(buffer: SampleBuffer) -> Ints:
    """Two rows: how many of each sensor's samples are not in doubt, and 1 if it is stuck."""
    found = np.zeros((2, len(buffer.tracks)), np.int64)
    _look(buffer.specs, buffer.tracks, buffer.ticks, buffer.values, found)
    return found


@exact_kernel
def _look(specs: Records, tracks: Records, ticks: Ints, values: Floats, found: Ints) -> None:
    for sensor in range(len(tracks)):
        track = tracks[sensor]
        stop = track.start + track.count
        if track.trusted != NEVER:
            stop = seek(ticks, track.start, stop, track.trusted + 1)
        found[0, sensor] = stop - track.start
        if stop - track.start >= KEPT_SAMPLES:
            since = unchanged_since(ticks, values, track.start, stop - 1, track.changed)
            found[1, sensor] = since <= min(ticks[stop - KEPT_SAMPLES], ticks[stop - 1] - specs[sensor].stuck)
