"""The samples of one stream's open windows: two flat arrays, with a sorted region for each sensor."""

import numpy as np

from stream_fmm.align.grid import NEVER, TICKS_PER_SECOND, seek
from stream_fmm.archive import State
from stream_fmm.arrays import Floats, Ints, Records, exact_kernel
from stream_fmm.sensors.sensor import LATEST_SECOND

MAX_MAGNITUDE = 1e30
"""Values this large are error codes, such as the largest 32-bit float, and not measurements."""
KEPT_SAMPLES = 12
"""Every sensor keeps this many closed samples, for holding its value and for measuring its rate."""

_STORED = (  # in the order of the stored state
    "count",  # samples in the buffer
    "released",  # samples that have left it
    "trusted",  # the newest tick that is not in doubt
    "waived",  # 1 while windows do not wait for this sensor
    "changed",  # the tick at which the released samples last changed value
)
_PLACEMENT = ("base", "limit", "start")  # the region is [base, limit), and its oldest sample is at `start`
_TRACK = np.dtype([(name, np.int64) for name in _STORED + _PLACEMENT])
_TRUSTED = _STORED.index("trusted")
_SPARE_PLACES = 1280
_LARGE = 65_536


class SampleBuffer:
    """Ticks and values, and one track record a sensor that says where they are. `specs` are the layout's."""

    __slots__ = ("_free", "_table", "specs", "ticks", "tracks", "values")

    def __init__(self, specs: Records) -> None:
        self.specs = specs
        self._table = np.zeros((len(specs), len(_STORED + _PLACEMENT)), np.int64)
        self.tracks: Records = self._table.view(_TRACK)[:, 0]
        self.tracks["trusted"] = self.tracks["changed"] = NEVER
        self.tracks["waived"] = specs["held"]
        self.ticks: Ints = np.empty(0, np.int64)
        self.values: Floats = np.empty(0)
        self._free = 0

    def __reduce__(self) -> tuple[object, ...]:
        """Copy through the state: `tracks` must stay a view of the table."""
        return self.from_state, (self.state(), self.specs)

    def samples(self, sensor: int) -> tuple[Ints, Floats]:
        """Views of a sensor's ticks and values."""
        track = self.tracks[sensor]
        places = slice(track["start"], track["start"] + track["count"])
        return self.ticks[places], self.values[places]

    def doubted(self, sensor: int) -> Ints:
        """A sensor's ticks that lie beyond its trusted time."""
        ticks = self.samples(sensor)[0]
        return ticks[ticks.searchsorted(self.tracks[sensor]["trusted"], "right") :]

    def watermark(self) -> int:
        """The tick up to which every awaited sensor has reported or, if none is awaited, any has."""
        pairs = self._table[:, _TRUSTED : _TRUSTED + 2].tolist()
        awaited: list[int] = [tick for tick, waived in pairs if not waived]
        return min(awaited) if awaited else self.newest()

    def newest(self) -> int:
        """The latest trusted tick. Held sensors, whose times nothing checks, count only if no other has one."""
        trusted: list[int] = self._table[:, _TRUSTED].tolist()
        paced = [tick for tick, held in zip(trusted, self.specs["held"].tolist(), strict=True) if not held]
        return newest if (newest := max(paced, default=NEVER)) != NEVER else max(trusted, default=NEVER)

    def count_from(self, tick: int, tracks: Records = None) -> int:
        """How many samples are at `tick` or later."""
        regions = (self.tracks if tracks is None else tracks)[["count", "start"]].tolist()
        return sum(
            count - int(self.ticks[start : start + count].searchsorted(tick)) for count, start in regions
        )

    def append(self, batches: Floats, times: Floats, values: Floats, closed: int, horizon: float) -> bool:
        """Add the batches that need no judgement, and say whether all did. Those get a size of 0.

        `batches` has a sensor, a size and a first time for each, end to end. Where that time is NaN, the batch's
        times are next in `times`. Times must be from the tick `closed` on, and before `horizon` seconds.
        """
        arguments = batches, times, values, closed, horizon
        while (left := _append(self.specs, self.tracks, self.ticks, self.values, *arguments)) < 0:
            self._reserve(batches[::3].astype(np.int64), batches[1::3])
        return not left

    def rewrite(self, sensor: int, keep: int, ticks: Ints, values: Floats) -> None:
        """Replace all but the first `keep` samples of a sensor."""
        track = self.tracks[sensor]
        track["count"] = keep
        if track["start"] + keep + len(ticks) > track["limit"]:
            self._reserve(sensor, len(ticks))
        places = slice(track["start"] + keep, track["start"] + keep + len(ticks))
        self.ticks[places], self.values[places] = ticks, values
        track["count"] += len(ticks)

    def release(self, needed: int) -> None:
        """Let go of the samples before this tick, and of the room that a large batch left behind."""
        if len(self.ticks) > 2 * _release(self.tracks, self.ticks, self.values, needed) + _SPARE_PLACES:
            self._repack(self.tracks["count"] * 5 // 4 + 4)

    def mark(self) -> Ints:
        """What `rewind` needs to take back the samples appended from now on."""
        return self._table.copy()

    def rewind(self, mark: Ints) -> None:
        self._table[:, : len(_STORED)] = mark[:, : len(_STORED)]

    def added_since(self, mark: Ints) -> Records:
        """Tracks that cover only the samples appended after a mark."""
        tracks = self.tracks.copy()
        earlier = np.minimum(mark[:, _STORED.index("count")], tracks["count"])
        tracks["start"] += earlier
        tracks["count"] -= earlier
        return tracks

    def state(self) -> State:
        counts = self._table[:, 0].copy()
        ticks, values = np.empty(total := counts.sum(), np.int64), np.empty(total)
        _move(self.tracks.copy(), counts, self.ticks, self.values, ticks, values, 0)
        return {"tracks": self._table[:, : len(_STORED)].copy(), "ticks": ticks, "values": values}

    @classmethod
    def from_state(cls, state: State, specs: Records) -> SampleBuffer:
        """Any sensors beyond those stored start empty."""
        buffer = cls(specs)
        buffer._table[: len(state["tracks"]), : len(_STORED)] = state["tracks"]
        counts = buffer.tracks["count"]
        if counts.min(initial=0) < 0 or not counts.sum() == len(state["ticks"]) == len(state["values"]):
            raise ValueError("the samples do not match their counts")
        buffer.tracks["start"] = counts.cumsum() - counts
        buffer.ticks, buffer.values = state["ticks"], state["values"]
        buffer._repack(counts + 2)
        return buffer

    def _reserve(self, sensors: Ints | int, sizes: Floats | int) -> None:
        """Make room for so many more samples. Regions that lack it move to the free end of the arrays."""
        tracks, extra = self.tracks, np.zeros(len(self.tracks), np.int64)
        extra[sensors] = sizes
        needed = tracks["count"] * 5 // 4 + extra + extra // 32 + 4
        growing = np.where(tracks["start"] + tracks["count"] + extra > tracks["limit"], needed, 0)
        if self._free + growing.sum() <= len(self.ticks):
            self._free = _move(tracks, growing, self.ticks, self.values, self.ticks, self.values, self._free)
        else:
            self._repack(np.maximum(needed, tracks["limit"] - tracks["base"]))

    def _repack(self, sizes: Ints) -> None:
        """Move to new arrays. Large ones get half as much again, so that one region can grow alone."""
        old, places = (self.ticks, self.values), int(sizes.sum())
        both = np.empty((2, places * 3 // 2 if places > _LARGE else places))
        self.ticks, self.values = both[0].view(np.int64), both[1]
        self._free = _move(self.tracks, sizes, *old, self.ticks, self.values, 0)


@exact_kernel
def _append(
    specs: Records,
    tracks: Records,
    ticks: Ints,
    values: Floats,
    batches: Floats,
    times: Floats,
    readings: Floats,
    closed: int,
    horizon: float,
) -> int:
    """Returns how many batches are left, or -1, having added none, if a region is too small."""
    for turn in range(0, len(batches), 3):
        track, size = tracks[int(batches[turn])], int(batches[turn + 1])
        if track.start + track.count + size > track.limit:
            if track.base + track.count * 9 // 8 + size > track.limit:  # sliding would gain too little
                return -1
            for k in range(track.count):
                ticks[track.base + k], values[track.base + k] = (
                    ticks[track.start + k],
                    values[track.start + k],
                )
            track.start = track.base
    left = next_time = next_reading = 0
    for turn in range(0, len(batches), 3):
        sensor, size, origin = int(batches[turn]), int(batches[turn + 1]), batches[turn + 2]
        spec, track = specs[sensor], tracks[sensor]
        stop, period, reach, timed = track.start + track.count, spec.period, spec.reach, np.isnan(origin)
        new_ticks, new_values = ticks[stop : stop + size], values[stop : stop + size]
        own_times, own_readings = times[next_time:], readings[next_reading:]
        next_time, next_reading = next_time + size * timed, next_reading + size
        faults = pauses = 0
        for k in range(size):
            time = own_times[k] if timed else origin + k * period
            sound = (time > -LATEST_SECOND) & (time < horizon) & (abs(own_readings[k]) < MAX_MAGNITUDE)
            new_ticks[k], new_values[k] = (
                np.int64(np.rint((time if sound else 0.0) * TICKS_PER_SECOND)),
                own_readings[k],
            )
            faults += not sound
        # The ticks must rise from the trusted one, and be back at the sensor's own pace after any pause.
        run = ticks[stop - min(track.count, 1) : stop + size]
        for k in range(len(run) - 1):
            faults += run[k + 1] <= run[k]
            pauses += run[k + 1] - run[k] > reach
        if len(run) < 2:
            faults += not spec.held
        elif pauses:
            faults += run[1] - run[0] > spec.far or run[len(run) - 1] - run[len(run) - 2] > spec.hold
        if faults or new_ticks[0] < closed or (track.count > 0 and run[0] != track.trusted):
            left += 1
        else:
            track.count, track.trusted, track.waived = track.count + size, new_ticks[size - 1], spec.held
            batches[turn + 1] = 0
    return left


@exact_kernel
def _release(tracks: Records, ticks: Ints, values: Floats, needed: int) -> int:
    """Returns how many samples are left."""
    left = 0
    for track in tracks:
        start = track.start
        kept = seek(ticks, start, start + track.count, needed) - KEPT_SAMPLES
        if kept > start:
            track.changed = unchanged_since(ticks, values, start, kept, track.changed)
            track.start, track.count, track.released = (
                kept,
                track.count - (kept - start),
                track.released + (kept - start),
            )
        left += track.count
    return left


@exact_kernel
def unchanged_since(ticks: Ints, values: Floats, start: int, place: int, changed: int) -> int:
    """The tick from which a sensor has had the value at `place`. `start` and `changed` are its track's."""
    while place > start and values[place - 1] == values[place]:
        place -= 1
    return ticks[place] if place > start or changed == NEVER else changed


@exact_kernel
def _move(
    tracks: Records, sizes: Ints, ticks: Ints, values: Floats, to_ticks: Ints, to_values: Floats, free: int
) -> int:
    """Give each sensor with a size a new region, from `free` on. Returns the next free place."""
    for sensor in range(len(tracks)):
        track = tracks[sensor]
        if sizes[sensor]:
            for k in range(track.count):
                to_ticks[free + k], to_values[free + k] = ticks[track.start + k], values[track.start + k]
            track.base = track.start = free
            free = track.limit = free + sizes[sensor]
    return free
