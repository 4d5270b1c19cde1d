"""One call's samples on their way into the buffer, which can still be taken back."""

import math

import numpy as np

from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import Fault
from stream_fmm.align.screening import Screening
from stream_fmm.arrays import Floats
from stream_fmm.errors import LimitError, SplitError
from stream_fmm.sensors.columns import Numbers, every_time
from stream_fmm.sensors.sensor import LATEST_SECOND

NO_TIMES = np.empty(0)


class Intake:
    """Appends plain batches straight away, and hands the others to a `Screening`."""

    __slots__ = ("_buffer", "_layout", "_mark", "accepted", "faults", "heard", "screenings")

    def __init__(self, layout: Layout, buffer: SampleBuffer) -> None:
        self._layout, self._buffer, self._mark = layout, buffer, buffer.mark()
        self.accepted = 0
        self.heard: list[str] = []
        self.faults: list[Fault] = []
        self.screenings: list[Screening] = []

    def take(self, samples: Numbers, closed: int, horizon: float) -> None:
        """`closed` is the tick before which samples are late, and `horizon` the latest believable second."""
        layout, index, names = self._layout, self._layout.index, self.heard
        fields: list[float] = []
        all_times, all_values = [NO_TIMES], []
        for name, (times, values) in samples.items():
            if not len(values):
                continue
            if name not in index:
                self.faults.append(Fault(name, self._why_unknown(times, values), len(values)))
                continue
            if isinstance(times, float):
                fields += index[name], len(values), times if times == times else math.inf
            else:
                fields += index[name], len(values), math.nan
                all_times.append(times)
            names.append(name)
            all_values.append(values)
        if not names:
            return
        batches, readings = np.array(fields), np.concatenate(all_values)
        self.accepted = len(readings)
        if self._buffer.append(batches, np.concatenate(all_times), readings, closed, horizon):
            return
        for name in [name for name, left in zip(names, batches[1::3].tolist(), strict=True) if left]:
            times, values = samples[name]
            self.screenings.append(screening := Screening(layout, self._buffer, index[name]))
            screening.run(
                every_time(name, layout.setup.sensors[name], times, len(values)), values, closed, horizon
            )
            self.accepted -= len(values) - screening.accepted
            if not screening.accepted:
                names.remove(name)

    def _why_unknown(self, times: Floats | float, values: Floats) -> str:
        """With `auto`, a sensor stays unknown if it has had no usable sample."""
        if self._layout.setup.auto and not np.isfinite(values).any():
            return "not_finite"
        return (
            "time_unit"
            if self._layout.setup.auto and np.all(np.abs(times) >= LATEST_SECOND)
            else "unknown_sensor"
        )

    def check_windows(self, first: int, stop: int, limit: int) -> None:
        """Refuse samples that would by themselves make too many of the windows with these numbers."""
        added = self._buffer.added_since(self._mark)
        if self._layout.sampled_grid.find(added, self._buffer.ticks, first, stop, limit + 1).count > limit:
            raise SplitError(f"these samples would make more than {limit:,} windows: send fewer at a time")

    def check_pending(self, closed: int, limit: int) -> None:
        """Refuse to let too many samples wait. Sensors that lag get twice the room, to catch up."""
        buffer, tracks, added = self._buffer, self._buffer.tracks, self._buffer.added_since(self._mark)
        slowest = (tracks["trusted"] == buffer.watermark()) & (tracks["waived"] == 0)
        room = 2 * limit if added["count"][slowest].any() else limit
        if buffer.count_from(closed, added) and buffer.count_from(closed) > room:
            names = ", ".join(repr(self._layout.sensors[index]) for index in np.flatnonzero(slowest)[:5])
            raise LimitError(
                f"more than {limit:,} samples would be waiting for {names or 'their window to end'}: "
                "send the sensors together, or say with complete_until how far the time is complete"
            )

    def undo(self) -> None:
        for screening in self.screenings:
            screening.undo()
        self._buffer.rewind(self._mark)
