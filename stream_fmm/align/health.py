"""How each sensor is doing, judged on the samples' own time."""

from typing import Literal, TypedDict

from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.closing import KEPT_SAMPLES
from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND, seek, to_seconds, to_ticks
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import REASONS
from stream_fmm.arrays import Floats, Ints

Status = Literal["ok", "missing", "stuck", "fast", "slow"]

_RATE_SAMPLES = 128
_PAUSE_STEPS = 4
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
    accepted, last, value, rate, unchanged = _vitals(buffer.tracks, sensor, buffer.ticks, buffer.values)
    missing = last == NEVER or present - last > max(hold, to_ticks(layout.window))
    steady_ticks = to_ticks(max(_STUCK_PERIODS * period, _STUCK_WINDOWS * layout.window))
    stuck = unchanged >= steady_ticks
    totals = dict.fromkeys(("duplicates", "late", "rejected"), 0)
    for reason, samples in reasons.items():
        totals[REASONS[reason][0] or "rejected"] += samples
    return SensorHealth(
        status="missing" if missing else "stuck" if stuck else _pace(rate, period),
        last_seen=to_seconds(last),
        last_value=None if last == NEVER else value,
        period=period,
        rate=rate or None,
        stuck=stuck,
        missing=missing,
        accepted=accepted,
        duplicates=totals["duplicates"],
        late=totals["late"],
        rejected=totals["rejected"],
        reasons=dict(reasons),
    )


def _pace(rate: float, period: float) -> Status:
    if not rate or 1 / _RATE_TOLERANCE <= rate * period <= _RATE_TOLERANCE:
        return "ok"
    return "fast" if rate * period > 1 else "slow"


@exact_kernel
def _vitals(tracks: Records, sensor: int, ticks: Ints, values: Floats) -> tuple[int, int, float, float, int]:
    """Of the samples not in doubt: their count, last tick, last value, rate, and ticks without a change."""
    track = tracks[sensor]
    start, stop = track.start, track.start + track.count
    if track.trusted != NEVER:
        stop = seek(ticks, start, stop, track.trusted + 1)
    if stop == start:
        return track.released, NEVER, 0.0, 0.0, 0
    last = same = stop - 1
    while same > start and values[same - 1] == values[last]:
        same -= 1
    since = track.changed if same == start and track.changed != NEVER else ticks[same]
    unchanged = ticks[last] - since if stop - same >= KEPT_SAMPLES else 0
    rate = _rate(ticks[max(start, stop - _RATE_SAMPLES) : stop])
    return track.released + stop - start, ticks[last], values[last], rate, unchanged


@exact_kernel
def _rate(ticks: Ints) -> float:
    """Samples a second, leaving out steps several times the mean step; 0 with fewer than two samples."""
    if len(ticks) < 2:
        return 0.0
    mean = (ticks[-1] - ticks[0]) / (len(ticks) - 1)
    for _ in range(2):
        total = count = 0
        for k in range(1, len(ticks)):
            if ticks[k] - ticks[k - 1] <= _PAUSE_STEPS * mean:
                total, count = total + ticks[k] - ticks[k - 1], count + 1
        mean = total / count
    return float(TICKS_PER_SECOND / mean)
