"""How each sensor is doing, judged on the samples' own time."""

from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.closing import KEPT_SAMPLES
from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND, to_ticks
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import REASONS
from stream_fmm.arrays import Floats, Ints

Status = Literal["ok", "missing", "stuck", "fast", "slow"]

_RATE_SAMPLES = 128
_PAUSE_STEPS = 5
_RATE_TOLERANCE = 2
_STUCK_PERIODS = 20
_STUCK_WINDOWS = 2


class SensorHealth(TypedDict):
    """A sensor's condition now, and its counts since the stream began. `rate` is measured, in hertz."""

    status: Status
    last_seen: float | None
    last_value: float | None
    period: float
    rate: float | None
    stuck: bool
    missing: bool
    accepted: int
    duplicates: int
    late: int
    rejected: int
    reasons: dict[str, int]


def sensor_health(
    layout: Layout, buffer: SampleBuffer, sensor: int, present: int, reasons: dict[str, int]
) -> SensorHealth:
    """Describe one sensor, given the tick that its stream has reached and its faults so far."""
    period, hold = layout.specs[sensor].item()[:2]
    count, released, trusted, _, changed = buffer.tracks[sensor].item()[:5]
    ticks, values = buffer.held(sensor)
    if trusted != NEVER:
        count = int(ticks.searchsorted(trusted, "right"))
        ticks, values = ticks[:count], values[:count]
    rate = _rate(ticks[-_RATE_SAMPLES:])
    missing = not count or present - int(ticks[-1]) > max(hold, to_ticks(layout.window))
    steady_ticks = to_ticks(max(_STUCK_PERIODS * period, _STUCK_WINDOWS * layout.window))
    stuck = _unchanged_for(ticks, values, changed) >= steady_ticks
    totals = dict.fromkeys(("duplicates", "late", "rejected"), 0)
    for reason, samples in reasons.items():
        totals[REASONS[reason][0] or "rejected"] += samples
    return SensorHealth(
        status="missing" if missing else "stuck" if stuck else _pace(rate, period),
        last_seen=int(ticks[-1]) / TICKS_PER_SECOND if count else None,
        last_value=float(values[-1]) if count else None,
        period=period,
        rate=rate,
        stuck=stuck,
        missing=missing,
        accepted=released + count,
        duplicates=totals["duplicates"],
        late=totals["late"],
        rejected=totals["rejected"],
        reasons=dict(reasons),
    )


def _rate(ticks: Ints) -> float | None:
    """Samples a second, leaving out pauses."""
    if len(ticks) < 2:
        return None
    steps = np.sort(ticks[1:] - ticks[:-1])
    usual = steps[: steps.searchsorted(_PAUSE_STEPS * steps[len(steps) * 3 // 4 - (len(steps) > 1)], "right")]
    return len(usual) * TICKS_PER_SECOND / int(usual.sum())


def _pace(rate: float | None, period: float) -> Status:
    if rate is None or 1 / _RATE_TOLERANCE <= rate * period <= _RATE_TOLERANCE:
        return "ok"
    return "fast" if rate * period > 1 else "slow"


def _unchanged_for(ticks: Ints, values: Floats, changed: int) -> int:
    """For how many ticks the value has stayed the same, if it has for enough samples to tell."""
    if len(values) < KEPT_SAMPLES or np.count_nonzero(values[-KEPT_SAMPLES:] != values[-1]):
        return 0
    others = np.flatnonzero(values != values[-1])
    since = ticks[others[-1] + 1] if len(others) else ticks[0] if changed == NEVER else changed
    return int(ticks[-1] - since)
