"""The careful way into the buffer, for a batch with anything unusual in it."""

import numpy as np

from stream_fmm.align import jumps
from stream_fmm.align.buffer import KEPT_SAMPLES, MAX_MAGNITUDE, SampleBuffer
from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import Fault
from stream_fmm.arrays import Flags, Floats, Ints
from stream_fmm.sensors.sensor import LATEST_SECOND


class Screening:
    """Sorts one sensor's batch into the buffer, and lists what it left out. `undo` takes that back."""

    def __init__(self, layout: Layout, buffer: SampleBuffer, sensor: int) -> None:
        self.sensor, self.name = sensor, layout.sensors[sensor]
        self.accepted = 0
        self.faults: list[Fault] = []
        self.late: tuple[Ints, Floats] | None = None
        """The samples that came too late. The caller counts them, as it can tell if the clock was reset."""
        self._spec = layout.specs[sensor]
        self._far = min(int(self._spec["far"]), layout.far)
        self._buffer = buffer
        self._replaced: tuple[int, Ints, Floats] | None = None

    def run(self, times: Floats, values: Floats, closed: int, horizon: float) -> None:
        times, values = self._sound(times, values, horizon)
        if not len(times):
            return
        batch = np.array([self.sensor, len(times), np.nan])
        if self.faults and self._buffer.append(batch, times, values, closed, horizon):
            self.accepted = len(times)
            return
        ticks = np.rint(times * TICKS_PER_SECOND).astype(np.int64)
        new = self._new(ticks, values)
        late = new & (ticks < closed)
        new &= ~late
        if new.any():
            new[new] = self._without("wild_time", jumps.glitches(ticks[new], self._far), ticks[new])
        self.accepted = int(np.count_nonzero(new))
        if late.any():
            self.late = ticks[late], values[late]
            if self._spec["held"]:  # windows did not wait for it, but its last value stands from here on
                new |= late & (ticks == ticks[late].max())
                self._buffer.tracks[self.sensor]["released"] -= 1  # it is counted among the late
        if new.any():
            self._merge(ticks[new], values[new])

    def undo(self) -> None:
        if self._replaced:
            self._buffer.rewrite(self.sensor, *self._replaced)

    def _sound(self, times: Floats, values: Floats, horizon: float) -> tuple[Floats, Floats]:
        """Keep the samples whose time and value could be real."""
        sound = (times > -LATEST_SECOND) & (times < horizon) & (np.abs(values) < MAX_MAGNITUDE)
        if sound.all():
            return times, values
        bad_times, bad_values = times[~sound], values[~sound]
        checks = {
            "bad_time": ~np.isfinite(bad_times),
            "time_unit": np.abs(bad_times) >= LATEST_SECOND,
            "future_time": bad_times >= horizon,
            "not_finite": ~np.isfinite(bad_values),
            "absurd_value": np.abs(bad_values) >= MAX_MAGNITUDE,
        }
        unexplained = np.ones(len(bad_times), np.bool_)
        for reason, failed in checks.items():
            self.note(reason, bad_times[failed & unexplained])
            unexplained &= ~failed
        return times[sound], values[sound]

    def _new(self, ticks: Ints, values: Floats) -> Flags:
        """Which samples have a time that neither the buffer nor an earlier one of the batch has."""
        repeated, standing = np.zeros(len(ticks), np.bool_), values
        if not jumps.in_order(ticks):
            _, firsts, groups = np.unique(ticks, return_index=True, return_inverse=True)
            repeated, standing = firsts[groups] != np.arange(len(ticks)), values[firsts[groups]]
        known_ticks, known_values = self._buffer.samples(self.sensor)
        if len(known_ticks):
            places = np.minimum(known_ticks.searchsorted(ticks), len(known_ticks) - 1)
            known = known_ticks[places] == ticks
            repeated, standing = repeated | known, np.where(known, known_values[places], standing)
        equal = self._without("conflict", values != standing, ticks)
        return equal & self._without("duplicate", repeated & equal, ticks)

    def _merge(self, arrivals: Ints, values: Floats) -> None:
        """Sort new samples in among the newest in the buffer, and decide how far the sensor's time is trusted."""
        track = self._buffer.tracks[self.sensor]
        old_ticks, old_values = self._buffer.samples(self.sensor)
        trusted = int(track["trusted"])
        keep = max(int(old_ticks.searchsorted(min(int(arrivals.min()), trusted))) - KEPT_SAMPLES, 0)
        self._replaced = keep, old_ticks[keep:].copy(), old_values[keep:].copy()
        ticks = np.concatenate([old_ticks[keep:], arrivals])
        values = np.concatenate([old_values[keep:], values])
        turns = np.arange(keep - len(old_ticks), len(arrivals))  # the order of arrival: negative if old
        if not jumps.in_order(ticks):
            order = ticks.argsort(kind="stable")
            ticks, values, turns = ticks[order], values[order], turns[order]

        if self._spec["held"] or (len(ticks) > 1 and np.diff(ticks).max() <= self._spec["reach"]):
            trusted = int(ticks[-1])
        else:
            kept, trusted = self._judge(
                ticks, turns, trusted, from_first=keep == 0 and track["released"] == 0
            )
            ticks, values = ticks[kept], values[kept]
        self._buffer.rewrite(self.sensor, keep, ticks, values)
        track["trusted"] = trusted
        if self.accepted:
            track["waived"] = self._spec["held"]

    def _judge(self, ticks: Ints, turns: Ints, trusted: int, from_first: bool) -> tuple[Flags, int]:
        """Weigh the jumps among sorted ticks. Returns which ticks stay, and the newest that is trusted."""
        misread = jumps.in_finer_unit(ticks, trusted, self._spec)
        supported = max(trusted, jumps.newest_supported(ticks[~misread], self._spec["reach"]))
        wild = self._refuted(ticks, turns, supported) & ~misread
        if from_first:
            alone = jumps.isolated(ticks, self._spec)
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
            self.faults.append(Fault(self.name, reason, len(times), float(times[0])))
