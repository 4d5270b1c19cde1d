"""The careful way into the buffer, for a batch with anything unusual in it."""

import numpy as np

from stream_fmm.align import jumps
from stream_fmm.align.appending import APPENDED, MAX_MAGNITUDE, WINDOW_DUE, append, receipt_for
from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.closing import KEPT_SAMPLES
from stream_fmm.align.grid import MAX_SECONDS, NEVER, TICKS_PER_SECOND
from stream_fmm.align.history import History
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import Fault
from stream_fmm.arrays import Flags, Floats, Ints


class Screening:
    """Sorts one sensor's batch into the buffer, and lists what it left out. `undo` takes that back."""

    def __init__(self, layout: Layout, buffer: SampleBuffer, history: History, sensor: int) -> None:
        self.sensor = sensor
        self.accepted = 0
        self.faults: list[Fault] = []
        self.late: Ints = np.empty(0, np.int64)
        """The ticks that came too late. The caller counts them, as it can tell if the clock was reset."""
        self._name = layout.sensors[sensor]
        self._specs = layout.specs
        self._spec = layout.specs[sensor]
        self._buffer = buffer
        self._history = history
        self._replaced: tuple[int, Ints, Floats] | None = None

    def run(self, times: Floats, values: Floats, bounds: tuple[int, int, float]) -> None:
        """`bounds` are as for `append`."""
        closed, _, horizon = bounds
        times, values = self._sound(times, values, horizon)
        if not len(times) or (self.faults and self._append(times, values, bounds)):
            return
        ticks = np.rint(times * TICKS_PER_SECOND).astype(np.int64)
        receipt = receipt_for(self.sensor, ticks.min(), ticks.max(), len(ticks))
        new = self._new(ticks, closed, retried=receipt != 0 and receipt in self._history.receipts)
        self.late_values = values[np.isin(ticks, self.late)][: len(self.late)]
        ticks, values = ticks[new], values[new]
        if len(ticks):
            calm = self._without("wild_time", jumps.glitches(ticks, self._spec["far"]), ticks)
            self._merge(ticks[calm], values[calm])
            if not len(self.late):
                self._buffer.tracks[self.sensor]["receipt"] = receipt

    def undo(self) -> None:
        if self._replaced:
            self._buffer.rewrite(self.sensor, *self._replaced)

    def _sound(self, times: Floats, values: Floats, horizon: float) -> tuple[Floats, Floats]:
        """Keep the samples whose time and value could be real."""
        sound = (times > -MAX_SECONDS) & (times < horizon) & (np.abs(values) < MAX_MAGNITUDE)
        if sound.all():
            return times, values
        bad_times, bad_values = times[~sound], values[~sound]
        checks = {
            "bad_time": ~np.isfinite(bad_times),
            "time_unit": np.abs(bad_times) >= MAX_SECONDS,
            "future_time": bad_times >= horizon,
            "not_finite": ~np.isfinite(bad_values),
            "absurd_value": np.abs(bad_values) >= MAX_MAGNITUDE,
        }
        unexplained = np.ones(len(bad_times), np.bool_)
        for reason, failed in checks.items():
            self.note(reason, bad_times[failed & unexplained])
            unexplained &= ~failed
        return times[sound], values[sound]

    def _append(self, times: Floats, values: Floats, bounds: tuple[int, int, float]) -> bool:
        """Try the quick way again, now that the unsound samples are gone."""
        buffer = self._buffer
        outcome = append(
            self._specs, buffer.tracks, self.sensor, buffer.ticks, buffer.values, times, 0.0, values, bounds
        )
        self.accepted = len(times) if outcome in (APPENDED, WINDOW_DUE) else 0
        return self.accepted > 0

    def _new(self, ticks: Ints, closed: int, retried: bool) -> Flags:
        """Which ticks are neither repeats nor too late."""
        repeated = np.zeros(len(ticks), np.bool_)
        if not jumps.in_order(ticks):
            repeated[:] = True
            repeated[np.unique(ticks, return_index=True)[1]] = False
        held = self._buffer.held(self.sensor)[0]
        if len(held):
            repeated |= held.take(held.searchsorted(ticks), mode="clip") == ticks
        late = (ticks < closed) & ~repeated
        if late.any():
            released = ticks[late] < held[0] if len(held) else False
            repeated[late] = released & (retried | self._history.holds(self.sensor, ticks[late]))
            late &= ~repeated
            self.late = ticks[late]
        return self._without("duplicate", repeated, ticks) & ~late

    def _merge(self, arrivals: Ints, values: Floats) -> None:
        """Sort new samples in among the newest ones held, and decide how far the sensor's time is trusted."""
        track = self._buffer.tracks[self.sensor]
        held_ticks, held_values = self._buffer.held(self.sensor)
        trusted = int(track["trusted"])
        keep = max(int(held_ticks.searchsorted(min(arrivals.min(), trusted))) - KEPT_SAMPLES, 0)
        self._replaced = keep, held_ticks[keep:].copy(), held_values[keep:].copy()
        ticks = np.concatenate([held_ticks[keep:], arrivals])
        values = np.concatenate([held_values[keep:], values])
        turns = np.arange(keep - len(held_ticks), len(arrivals))  # the order of arrival: negative if held
        if not jumps.in_order(ticks):
            order = ticks.argsort(kind="stable")
            ticks, values, turns = ticks[order], values[order], turns[order]

        if len(ticks) > 1 and (ticks[1:] - ticks[:-1]).max() <= self._spec["reach"]:
            self.accepted, trusted = len(arrivals), int(ticks[-1])
        else:
            kept, trusted = self._judge(
                ticks, turns, trusted, from_first=keep == 0 and track["released"] == 0
            )
            ticks, values = ticks[kept], values[kept]
        self._buffer.rewrite(self.sensor, keep, ticks, values)
        track["trusted"] = trusted
        if self.accepted:
            track["waived"] = 0

    def _judge(self, ticks: Ints, turns: Ints, trusted: int, from_first: bool) -> tuple[Flags, int]:
        """Weigh the jumps among sorted ticks. Returns which ticks stay, and the newest that is trusted."""
        misread = jumps.in_finer_unit(ticks, trusted, self._spec)
        supported = max(trusted, jumps.newest_supported(ticks[~misread], self._spec["reach"]))
        wild = self._refuted(ticks, turns, supported) & ~misread
        if from_first:
            alone = jumps.stranded(ticks, self._spec)
            wild[:alone] = (turns[:alone] >= 0) | (ticks[:alone] > trusted)
        self._count(ticks, turns >= 0, misread, wild, trusted, supported)
        return ~(wild | misread), supported

    def _refuted(self, ticks: Ints, turns: Ints, supported: int) -> Flags:
        """The doubted ticks that came before the sample which now carries the sensor's time forward."""
        doubted = ticks > supported
        if doubted.all() or (turn := turns[~doubted][-1]) < 0:
            return np.zeros(len(ticks), np.bool_)
        # In a shuffled batch, the order of arrival is no evidence against a modest jump.
        orderly = jumps.in_order(turns[~doubted & (turns >= 0)])
        return np.asarray(
            doubted & (turns < turn) & (orderly | (turns < 0) | self._far_beyond(ticks, supported))
        )

    def _count(self, ticks: Ints, new: Flags, misread: Flags, wild: Flags, before: int, after: int) -> None:
        """Count each new sample once, and each dropped one that an earlier call reported as accepted."""
        counted = new & self._without("time_unit", new & misread, ticks)
        counted &= self._without("wild_time", counted & wild, ticks)
        counted &= self._without("unconfirmed_jump", counted & self._far_beyond(ticks, after), ticks)
        self._without("withdrawn", ~new & (wild | misread) & ~self._far_beyond(ticks, before), ticks)
        self.accepted = int(np.count_nonzero(counted))

    def _far_beyond(self, ticks: Ints, trusted: int) -> Flags:
        return np.asarray((ticks > trusted + self._spec["far"]) & (trusted != NEVER))

    def _without(self, reason: str, faulty: Flags, ticks: Ints) -> Flags:
        """Note the faulty ticks, and return the mask of the others."""
        if np.count_nonzero(faulty):
            self.note(reason, ticks[faulty] / TICKS_PER_SECOND)
        return ~faulty

    def note(self, reason: str, times: Floats) -> None:
        if len(times):
            self.faults.append(Fault(self._name, reason, len(times), float(times[0])))
