"""A small memory of samples that have left the buffer, to tell a retry from a late sample.

Evenly spaced times are kept as runs, so a steady sensor's whole life fits in a few numbers. Jittered times
use the runs up quickly, so the latest batches are also known by a receipt.
"""

import numpy as np

from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.archive import State
from stream_fmm.arrays import Flags, Ints

_RUNS_PER_STREAM = 128
_MIN_RUNS_PER_SENSOR = 4
_RECEIPTS = 256
_CHECKS = 512
_FIRST, _LAST, _COUNT = range(3)
_TOLERANCE_TICKS = 1.5


class History:
    """Each sensor's runs as (first tick, last tick, count) and the stream's receipts, both newest first."""

    __slots__ = ("receipts", "runs")

    def __init__(self, sensors: int) -> None:
        self.runs = np.zeros(
            (sensors, max(_MIN_RUNS_PER_SENSOR, _RUNS_PER_STREAM // max(sensors, 1)), 3), np.int64
        )
        self.receipts = np.zeros(_RECEIPTS, np.int64)

    def holds(self, sensor: int, ticks: Ints) -> Flags:
        """Which of these ticks belonged to released samples."""
        runs = self.runs[sensor]
        runs = runs[runs[:, _COUNT] > 0][::-1]
        if not len(runs):
            return np.zeros(len(ticks), np.bool_)
        first, last, count = runs[np.maximum(runs[:, _FIRST].searchsorted(ticks, "right") - 1, 0)].T
        step = np.maximum((last - first) / np.maximum(count - 1, 1), 1)
        place = np.clip(np.rint((ticks - first) / step), 0, count - 1)
        return np.asarray(np.abs(ticks - first - place * step) <= _TOLERANCE_TICKS)

    def state(self) -> State:
        depth = np.count_nonzero(self.runs[:, :, _COUNT].any(axis=0))
        return {"runs": self.runs[:, :depth].copy(), "receipts": self.receipts[self.receipts != 0]}

    @classmethod
    def from_state(cls, state: State, sensors: int) -> History:
        history = cls(sensors)
        runs, receipts = state["runs"][:, : history.runs.shape[1]], state["receipts"][:_RECEIPTS]
        history.runs[: len(runs), : runs.shape[1]] = runs
        history.receipts[: len(receipts)] = receipts
        return history


@exact_kernel
def file_receipts(tracks: Records, receipts: Ints) -> None:
    """Take the tracks' new receipts in at the front; the oldest fall off the end."""
    new = 0
    for sensor in range(len(tracks)):
        new += tracks[sensor].receipt != 0
    for place in range(len(receipts) - 1, new - 1, -1):
        receipts[place] = receipts[place - new]
    place = 0
    for sensor in range(len(tracks)):
        if tracks[sensor].receipt and place < len(receipts):
            receipts[place] = tracks[sensor].receipt
            place += 1
        tracks[sensor].receipt = 0


@exact_kernel
def remember(runs: Ints, ticks: Ints) -> None:
    """Add rising ticks to one sensor's runs."""
    if _extend(runs, ticks):
        return
    # Only the newest runs survive, so they are found backwards, and the rest of the ticks are never visited.
    found = np.empty((len(runs), 3), np.int64)
    count, stop = 0, len(ticks)
    while stop and count < len(runs):
        start = _run_start(ticks, stop)
        if start == 0 and _extend(runs, ticks[:stop]):
            break
        found[count, _FIRST], found[count, _LAST], found[count, _COUNT] = (
            ticks[start],
            ticks[stop - 1],
            stop - start,
        )
        count, stop = count + 1, start
    for run in range(len(runs) - 1, -1, -1):
        for field in range(3):
            runs[run, field] = found[run, field] if run < count else runs[run - count, field]


@exact_kernel
def _extend(runs: Ints, ticks: Ints) -> bool:
    """Lengthen the newest run, or begin the first, if all of the ticks keep its step."""
    count = runs[0, _COUNT]
    first = runs[0, _FIRST] if count else ticks[0]
    step = (ticks[-1] - first) / max(count + len(ticks) - 1, 1)
    if count and abs(runs[0, _LAST] - first - (count - 1) * step) > _TOLERANCE_TICKS:
        return False
    # A gap or jitter shifts the ticks around it too, so a long stretch need only be checked here and there.
    for k in range(0, len(ticks), 1 + len(ticks) // _CHECKS):
        if abs(ticks[k] - first - (count + k) * step) > _TOLERANCE_TICKS:
            return False
    runs[0, _FIRST], runs[0, _LAST], runs[0, _COUNT] = first, ticks[-1], count + len(ticks)
    return True


@exact_kernel
def _run_start(ticks: Ints, stop: int) -> int:
    """Where the longest evenly spaced run that ends at `stop` begins."""
    shortest, longest = 0.0, np.inf
    for start in range(stop - 2, -1, -1):
        span, steps = ticks[stop - 1] - ticks[start], stop - 1 - start
        if not shortest <= span / steps <= longest:
            return start + 1
        shortest = max(shortest, (span - _TOLERANCE_TICKS) / steps)
        longest = min(longest, (span + _TOLERANCE_TICKS) / steps)
    return 0
