"""The samples of one stream's open windows: two flat arrays, with a sorted region for each sensor."""

import numpy as np

from stream_fmm.align.compiling import Records, exact_kernel
from stream_fmm.align.features import BLOCK, SUMMARY
from stream_fmm.align.grid import FOREVER, NEVER, seek
from stream_fmm.archive import State
from stream_fmm.arrays import Floats, Ints

_STORED = (  # in the order of the stored state
    "count",  # samples held
    "released",  # samples that have left the buffer
    "trusted",  # the newest tick that is not in doubt
    "waived",  # 1 while windows do not wait for this sensor
    "changed",  # the tick at which the released samples last changed value
)
_TRANSIENT = ("receipt",)  # identifies the batch just added, until the history has filed it
_PLACEMENT = (
    "base",  # the region is [base, limit)
    "limit",
    "start",  # the place of the oldest sample
    "summarised",  # blocks before this place have a summary
)
_TRACK = np.dtype([(name, np.int64) for name in _STORED + _TRANSIENT + _PLACEMENT])
_SPARE_PLACES = 1280
_LARGE = 65_536


class SampleBuffer:
    """Ticks and values, and one track record a sensor that says where they are."""

    __slots__ = ("_free", "_table", "blocks", "ticks", "tracks", "values")

    def __init__(self, sensors: int) -> None:
        self._table = np.zeros((sensors, _TRACK.itemsize // 8), np.int64)
        self.tracks: Records = self._table.view(_TRACK)[:, 0]
        self.tracks["trusted"] = self.tracks["changed"] = NEVER
        self._allocate(0)

    def __reduce__(self) -> tuple[object, ...]:
        """Copy through the state: `tracks` must stay a view of the table."""
        return self.from_state, (self.state(), len(self.tracks))

    def held(self, sensor: int) -> tuple[Ints, Floats]:
        """Views of a sensor's ticks and values."""
        track = self.tracks[sensor]
        places = slice(track["start"], track["start"] + track["count"])
        return self.ticks[places], self.values[places]

    def newest(self) -> int:
        """The latest trusted tick of any sensor."""
        return _newest(self.tracks)

    def doubted(self, sensor: int) -> Ints:
        """A sensor's ticks that lie beyond its trusted time."""
        ticks = self.held(sensor)[0]
        return ticks[ticks.searchsorted(self.tracks[sensor]["trusted"], "right") :]

    def reserve(self, incoming: dict[int, int]) -> None:
        """Make room for so many more samples of each of these sensors."""
        extra = np.zeros(len(self.tracks), np.int64)
        extra[list(incoming)] = list(incoming.values())
        needed = self.tracks["count"] * 5 // 4 + extra + extra // 32 + 4
        present = self.tracks["limit"] - self.tracks["base"]
        growing = np.where((extra > 0) & (needed > present), needed, 0)
        if self._free + growing.sum() <= len(self.ticks):
            self._move(growing, self.ticks, self.values)
        else:
            self._repack(np.maximum(needed, present))

    def shrink(self, held: int) -> None:
        """Give back the room that a large batch left behind."""
        if len(self.ticks) > 2 * held + _SPARE_PLACES:
            self._repack(self.tracks["count"] * 5 // 4 + 4)

    def rewrite(self, sensor: int, keep: int, ticks: Ints, values: Floats) -> None:
        """Replace all but the first `keep` samples of a sensor."""
        track = self.tracks[sensor]
        track["count"] = keep
        while not make_room(self.tracks, sensor, self.ticks, self.values, len(ticks)):
            self.reserve({sensor: len(ticks)})
        places = slice(track["start"] + keep, track["start"] + keep + len(ticks))
        self.ticks[places], self.values[places] = ticks, values
        track["count"] += len(ticks)

    def mark(self) -> Ints:
        """What `rewind` needs to take back the samples appended from now on."""
        return self._table.copy()

    def rewind(self, mark: Ints) -> None:
        self._table[:, : -len(_PLACEMENT)] = mark[:, : -len(_PLACEMENT)]

    def added_since(self, mark: Ints) -> Records:
        """Tracks that cover only the samples appended after a mark."""
        tracks = self.tracks.copy()
        earlier = np.minimum(mark[:, _STORED.index("count")], tracks["count"])
        tracks["start"] += earlier
        tracks["count"] -= earlier
        return tracks

    def state(self) -> State:
        ticks, values = _gather(self.tracks, self.ticks, self.values)
        return {"tracks": self._table[:, : len(_STORED)].copy(), "ticks": ticks, "values": values}

    @classmethod
    def from_state(cls, state: State, sensors: int) -> SampleBuffer:
        """Restore a buffer; any sensors beyond those stored start empty."""
        buffer = cls(sensors)
        buffer._table[: len(state["tracks"]), : len(_STORED)] = state["tracks"]
        counts = buffer.tracks["count"]
        if counts.min(initial=0) < 0 or not counts.sum() == len(state["ticks"]) == len(state["values"]):
            raise ValueError("the samples do not match their counts")
        buffer.tracks["start"] = counts.cumsum() - counts
        buffer.ticks, buffer.values = state["ticks"], state["values"]
        buffer._repack(counts + 2)
        return buffer

    def _allocate(self, places: int) -> None:
        both = np.empty((2, places))
        self.ticks: Ints = both[0].view(np.int64)
        self.values: Floats = both[1]
        self.blocks: Floats = np.empty((SUMMARY, places // BLOCK + 1))
        self._free = 0

    def _repack(self, sizes: Ints) -> None:
        """Move to new arrays. Large ones get half as much again, so that one region can grow alone."""
        ticks, values, places = self.ticks, self.values, int(sizes.sum())
        self._allocate(places * 3 // 2 if places > _LARGE else places)
        self._move(sizes, ticks, values)

    def _move(self, sizes: Ints, ticks: Ints, values: Floats) -> None:
        self._free = _move_regions(self.tracks, sizes, ticks, values, self.ticks, self.values, self._free)


@exact_kernel
def watermark(tracks: Records) -> int:
    """The tick up to which every awaited sensor has reported."""
    tick = FOREVER
    for sensor in range(len(tracks)):
        if not tracks[sensor].waived:
            tick = min(tick, tracks[sensor].trusted)
    return tick


@exact_kernel
def _newest(tracks: Records) -> int:
    tick = NEVER
    for sensor in range(len(tracks)):
        tick = max(tick, tracks[sensor].trusted)
    return tick


@exact_kernel
def count_from(tracks: Records, ticks: Ints, tick: int) -> int:
    """How many of the samples held are at `tick` or later."""
    total = 0
    for sensor in range(len(tracks)):
        stop = tracks[sensor].start + tracks[sensor].count
        total += stop - seek(ticks, tracks[sensor].start, stop, tick)
    return total


@exact_kernel
def make_room(tracks: Records, sensor: int, ticks: Ints, values: Floats, size: int) -> bool:
    """Slide a sensor's samples to the front of their region if need be, unless that would gain too little."""
    track = tracks[sensor]
    if track.start + track.count + size <= track.limit:
        return True
    if track.base + track.count * 9 // 8 + size > track.limit:
        return False
    _copy(ticks, values, track.start, ticks, values, track.base, track.count)
    track.start = track.summarised = track.base
    return True


@exact_kernel
def _move_regions(
    tracks: Records, sizes: Ints, ticks: Ints, values: Floats, to_ticks: Ints, to_values: Floats, free: int
) -> int:
    """Give each sensor with a size a new region, from `free` on. Returns the next free place."""
    for sensor in range(len(tracks)):
        track = tracks[sensor]
        if sizes[sensor]:
            _copy(ticks, values, track.start, to_ticks, to_values, free, track.count)
            track.base = track.start = track.summarised = free
            free += sizes[sensor]
            track.limit = free
    return free


def _gather(tracks: Records, ticks: Ints, values: Floats) -> tuple[Ints, Floats]:
    counts = tracks["count"].copy()
    total = counts.sum()
    gathered = np.empty(total, np.int64), np.empty(total)
    _move_regions(tracks.copy(), counts, ticks, values, *gathered, 0)
    return gathered


@exact_kernel
def _copy(
    ticks: Ints, values: Floats, source: int, to_ticks: Ints, to_values: Floats, target: int, count: int
) -> None:
    ticks, values, to_ticks, to_values = (
        ticks[source:],
        values[source:],
        to_ticks[target:],
        to_values[target:],
    )
    for k in range(count):
        to_ticks[k] = ticks[k]
    for k in range(count):
        to_values[k] = values[k]
