"""One call's samples on their way into the buffer, which can still be taken back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_fmm.align.appending import IRREGULAR, NO_ROOM, append
from stream_fmm.align.buffer import SampleBuffer, count_from, watermark
from stream_fmm.align.closing import closable
from stream_fmm.align.history import History
from stream_fmm.align.layout import Layout
from stream_fmm.align.report import Fault
from stream_fmm.align.screening import Screening
from stream_fmm.errors import InputError, LimitError

Column = float | Sequence[float | None] | np.ndarray[Any, Any] | None
Samples = Mapping[str, tuple[Column, Column]]
"""Sensor names to (times, values). One number in place of the times is that of the first value."""

NO_TIMES = np.empty(0)


class Intake:
    """Appends plain batches straight away, and hands the others to a `Screening`."""

    __slots__ = ("_buffer", "_mark", "accepted", "faults", "heard", "screenings")

    def __init__(self, buffer: SampleBuffer) -> None:
        self._buffer = buffer
        self._mark = buffer.mark()
        self.accepted = 0
        self.heard: list[str] = []
        self.faults: list[Fault] = []
        self.screenings: list[Screening] = []

    def take(
        self, layout: Layout, history: History, samples: Samples, bounds: tuple[int, int, float]
    ) -> None:
        """Add the samples. `bounds` are as for `append`."""
        buffer, specs, tracks = self._buffer, layout.specs, self._buffer.tracks
        batches = self._read(layout, samples)
        for turn, (sensor, times, origin, values) in enumerate(batches):
            while (
                outcome := append(
                    specs, tracks, sensor, buffer.ticks, buffer.values, times, origin, values, bounds
                )
            ) == NO_ROOM:
                buffer.reserve({batch[0]: len(batch[3]) for batch in batches[turn:]})
            accepted = len(values)
            if outcome == IRREGULAR:
                if times is NO_TIMES:
                    times = origin + np.arange(len(values)) * specs[sensor]["period"]
                screening = Screening(layout, buffer, history, sensor)
                self.screenings.append(screening)
                screening.run(times, values, bounds)
                accepted = screening.accepted
            if accepted:
                self.accepted += accepted
                self.heard.append(layout.sensors[sensor])

    def check_windows(self, layout: Layout, closed: int, complete: int, limit: int) -> None:
        """Refuse samples that would by themselves make too many windows."""
        added = self._buffer.added_since(self._mark)
        if closable(layout.grid, added, self._buffer.ticks, closed, complete, limit)[3]:
            raise LimitError(f"these samples would make more than {limit:,} windows: send fewer at a time")

    def check_pending(self, layout: Layout, closed: int, limit: int) -> None:
        """Refuse to let too many samples wait. Sensors that lag get twice the room, to catch up."""
        tracks, ticks, added = self._buffer.tracks, self._buffer.ticks, self._buffer.added_since(self._mark)
        slowest = (tracks["trusted"] == watermark(tracks)) & (tracks["waived"] == 0)
        room = 2 * limit if added["count"][slowest].any() else limit
        if count_from(added, ticks, closed) and count_from(tracks, ticks, closed) > room:
            names = ", ".join(repr(layout.sensors[index]) for index in np.flatnonzero(slowest)[:5])
            raise LimitError(
                f"more than {limit:,} samples would be waiting for {names}: "
                "send the sensors together, or say with complete_until how far the time is complete"
            )

    def undo(self) -> None:
        for screening in self.screenings:
            screening.undo()
        self._buffer.rewind(self._mark)

    def _read(self, layout: Layout, samples: Samples) -> list[tuple[int, Any, float, Any]]:
        """Check the shape of everything before anything is changed: (sensor, times, origin, values)."""
        batches = []
        for name, columns in samples.items():
            try:
                times = np.asarray(columns[0], np.float64, order="C")
                values = np.ascontiguousarray(columns[1], np.float64)
            except (TypeError, ValueError, OverflowError, IndexError) as error:
                raise InputError(
                    f"{name!r} needs times in seconds and values, all numbers: {error}"
                ) from error
            if values.ndim != 1 or (times.ndim and times.shape != values.shape):
                raise InputError(
                    f"{name!r} needs one time for each value, but times have shape {times.shape} "
                    f"and values {values.shape}"
                )
            if not len(values):
                continue
            sensor = layout.index.get(name)
            if sensor is None:
                self.faults.append(Fault(name, "unknown_sensor", len(values)))
            elif times.ndim:
                batches.append((sensor, times, 0.0, values))
            else:
                batches.append((sensor, NO_TIMES, float(times), values))
        return batches
