"""The aligner: one stream's samples in, closed windows out."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from stream_fmm.align import jumps
from stream_fmm.align.buffer import APPENDED, WINDOW_DUE, SampleBuffer, append, count_from, watermark
from stream_fmm.align.closing import closable, release
from stream_fmm.align.features import measure
from stream_fmm.align.grid import FOREVER, MAX_SECONDS, NEVER, to_seconds, to_ticks
from stream_fmm.align.health import SensorHealth, sensor_health
from stream_fmm.align.history import History, file_receipts
from stream_fmm.align.intake import NO_TIMES, Column, Intake, Samples
from stream_fmm.align.layout import Layout, make_layout
from stream_fmm.align.report import Fault, Ingested, suggest
from stream_fmm.align.resets import Resets
from stream_fmm.align.windows import Table, Windows
from stream_fmm.archive import State
from stream_fmm.arrays import Ints
from stream_fmm.errors import FormatError, InputError, LimitError

MAX_PENDING = 20_000_000
MAX_CLOCK_LEAD_SECONDS = 2 * 3600
_MAX_FLUSH_LEAD = to_ticks(1800)

_Closing = tuple[Ints, int, int, bool]


class TimeScaleAligner:
    """Cuts sensors that report at different rates into common windows, by the samples' own timestamps.

    `periods` gives each sensor's usual seconds between samples. `window` defaults to the slowest period and
    `hop` to `window`. A window closes once every sensor has reported up to its end, or `advance` says so.

    >>> aligner = TimeScaleAligner({"vibration": 0.5, "temperature": 2.0})
    >>> aligner.add("vibration", [0.0, 0.5, 1.0, 1.5, 2.0], [3, 1, 4, 1, 5])
    []
    >>> [window] = aligner.add("temperature", [0.0, 2.0], [20.5, 20.7])
    >>> window.start, window.end, window.intervals["vibration"]
    (0.0, 2.0, Interval(low=1.0, high=4.0))
    >>> window.features["temperature mean"]
    20.5
    """

    def __init__(
        self, periods: Mapping[str, float], window: float | None = None, hop: float | None = None
    ) -> None:
        self._use(make_layout(periods, window, hop))
        self._resets = Resets()
        self._faults: dict[str, dict[str, int]] = {}
        self._reading = np.empty(1)
        self._buffer = SampleBuffer(len(periods))
        self._start_afresh()

    @property
    def periods(self) -> dict[str, float]:
        return dict(self._layout.periods)

    @property
    def window(self) -> float:
        return self._layout.window

    @property
    def hop(self) -> float:
        return self._layout.hop

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self._layout.feature_names

    @property
    def pending(self) -> int:
        """How many samples lie after the last closed window."""
        return count_from(self._buffer.tracks, self._buffer.ticks, self._closed)

    @property
    def newest(self) -> float | None:
        """The latest sample time that is not in doubt."""
        return to_seconds(int(self._buffer.tracks["trusted"].max()))

    @property
    def closed_until(self) -> float | None:
        """Samples before this time are late."""
        return to_seconds(self._closed)

    @property
    def waiting_for(self) -> list[str]:
        """The sensors that can hold a window back."""
        waived = self._buffer.tracks["waived"].tolist()
        return [name for name, skipped in zip(self._layout.sensors, waived, strict=True) if not skipped]

    def add(self, sensor: str, t: Column, v: Column) -> Windows:
        """Add one sample or arrays of them, and return the windows that closed.

        Bad samples are left out and counted in `health`. Raises `InputError` for an unknown sensor.
        """
        index = self._index(sensor)
        if isinstance(t, float | int) and isinstance(v, float | int) and not self._doubting:
            buffer, specs, bounds = self._buffer, self._layout.specs, (self._closed, self._due, MAX_SECONDS)
            reading = self._reading
            reading[0] = v
            outcome = append(
                specs, buffer.tracks, index, buffer.ticks, buffer.values, NO_TIMES, float(t), reading, bounds
            )
            if outcome == APPENDED:
                return Windows(self._no_rows)
            if outcome == WINDOW_DUE:
                return self._close(self._closable(self._complete))
        return self.ingest({sensor: (t, v)}).windows

    def advance(self, t: float) -> Windows:
        """Promise that nothing earlier than `t` is still to come, and return the windows that closed.

        A time far past every sample, such as infinity, closes only up to the last window that holds one.
        """
        if math.isnan(t):
            raise InputError("advance needs a time in seconds, not NaN")
        tick = to_ticks(min(max(t, -MAX_SECONDS), MAX_SECONDS))
        known = jumps.last_known(self._buffer, self._doubting, self._complete, FOREVER, before=tick)
        self._complete = max(self._complete, self._bounded(tick, known))
        return self._close(self._closable(self._complete))

    def ingest(
        self,
        samples: Samples,
        complete_until: float | None = None,
        now: float | None = None,
        max_windows: int | None = None,
        max_pending: int = MAX_PENDING,
    ) -> Ingested:
        """Add samples of several sensors, and report what became of them.

        `complete_until` is a promise like `advance`, but is ignored if it looks wrong. Times hours ahead of
        `now`, the caller's clock, are rejected. Raises `LimitError`, with nothing changed, if these samples
        would make more than `max_windows` windows or leave more than `max_pending` samples waiting.
        """
        horizon = MAX_SECONDS if now is None else min(now + MAX_CLOCK_LEAD_SECONDS + 0.0, MAX_SECONDS)
        intake = Intake(self._buffer)
        before = self._doubting, self._complete, self._claimed
        try:
            intake.take(self._layout, self._history, samples, (self._closed, self._due, horizon))
            if intake.screenings or self._doubting:
                suspects = sorted({*self._doubting, *(screening.sensor for screening in intake.screenings)})
                self._doubting = jumps.vouch(self._layout, self._buffer, suspects, self._closed)
            if complete_until is not None and not self._believe(complete_until, horizon):
                intake.faults.append(Fault("", "wild_complete_until", 1, complete_until))
            closing = self._closable(self._complete, max_windows)
            if closing[3] or len(self._buffer.ticks) > max_pending:
                self._check_limits(intake, closing, max_pending)
        except BaseException:
            intake.undo()
            self._doubting, self._complete, self._claimed = before
            raise
        file_receipts(self._buffer.tracks, self._history.receipts)
        result = Ingested(self._close(closing), intake.accepted, heard=intake.heard, backlog=closing[3])
        if intake.faults:
            self._report(intake, result)
        return result

    def stop_waiting(self, sensor: str, max_windows: int | None = None) -> Windows:
        """Let windows close without this sensor until it reports again, and return those that do.

        When that leaves no sensor to wait for, the whole device is quiet: windows close up to its newest
        sample, and all its sensors are awaited again.
        """
        tracks = self._buffer.tracks
        tracks["waived"][self._index(sensor)] = 1
        if tracks["waived"].all():
            tracks["waived"] = 0
            self._complete = max(self._complete, int(tracks["trusted"].max()))
        return self._close(self._closable(self._complete, max_windows))

    def add_sensor(self, name: str, period: float) -> None:
        """Declare one more sensor. Its features come after the others, and open windows wait for it."""
        if name in self._layout.index:
            raise InputError(f"the sensor {name!r} is already declared")
        self._restore(
            self.state(), make_layout({**self._layout.periods, name: period}, self.window, self.hop)
        )

    def health(self) -> dict[str, SensorHealth]:
        """The condition of each sensor."""
        present = max(int(self._buffer.tracks["trusted"].max()), self._complete)
        return {
            name: sensor_health(self._layout, self._buffer, index, present, self._faults.get(name, {}))
            for name, index in self._layout.index.items()
        }

    def state(self) -> State:
        """A copy of everything that later results depend on, for `archive.dumps`."""
        return {
            "periods": list(self._layout.periods.items()),
            "window": self.window,
            "hop": self.hop,
            "closed": self._closed,
            "complete": self._complete,
            "claimed": self._claimed,
            "doubting": list(self._doubting),
            "buffer": self._buffer.state(),
            "history": self._history.state(),
            "spans": [list(span) for span in self._resets.spans],
            "strays": list(self._resets.strays),
            "faults": [(name, dict(reasons)) for name, reasons in self._faults.items()],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The aligner that gave `state`. Raises `FormatError` if it is not one."""
        try:
            aligner = cls(dict(state["periods"]), state["window"], state["hop"])
            aligner._restore(state, aligner._layout)
        except (KeyError, TypeError, ValueError) as error:
            raise FormatError(f"this is not the state of an aligner: {error!r}") from error
        return aligner

    def _use(self, layout: Layout) -> None:
        self._layout = layout
        self._no_rows = Table(layout, np.empty(0), np.empty(0), np.empty((0, len(layout.feature_names))))

    def _start_afresh(self) -> None:
        """Forget the stream's time, keeping only the count of its samples."""
        tracks = self._buffer.tracks
        self._buffer = SampleBuffer(len(tracks))
        self._buffer.tracks["released"] = tracks["released"] + tracks["count"]
        self._history = History(len(tracks))
        self._doubting: list[int] = []  # sensors with a sample beyond their trusted time
        self._closed = NEVER  # samples before this tick are late
        self._due = NEVER  # no window ends between `_closed` and this
        self._complete = NEVER  # the sender has promised that nothing earlier is to come
        self._claimed = NEVER  # the last such promise, if it was too far ahead to believe

    def _restore(self, state: State, layout: Layout) -> None:
        self._use(layout)
        self._buffer = SampleBuffer.from_state(state["buffer"], len(layout.sensors))
        self._history = History.from_state(state["history"], len(layout.sensors))
        self._closed, self._complete, self._claimed = state["closed"], state["complete"], state["claimed"]
        self._doubting = list(state["doubting"])
        self._resets = Resets([list(span) for span in state["spans"]], list(state["strays"]))
        self._faults = {name: dict(reasons) for name, reasons in state["faults"]}

    def _index(self, sensor: str) -> int:
        index = self._layout.index.get(sensor)
        if index is None:
            raise InputError(f"unknown sensor {sensor!r}: {suggest(sensor, self._layout.sensors)}")
        return index

    def _believe(self, complete_until: float, horizon: float) -> bool:
        """Take the sender's word that time is complete, unless it leaps far past everything else known."""
        if not -MAX_SECONDS < complete_until < horizon:
            return False
        tick, far = to_ticks(complete_until), self._layout.far
        known = self._complete
        if tick > known + far:
            known = jumps.last_known(self._buffer, self._doubting, known, far)
        if 0 < tick - self._claimed <= far:
            known = tick
        if known != NEVER and tick > known + max(far, _MAX_FLUSH_LEAD):
            self._claimed = tick
            return False
        self._complete = max(self._complete, self._bounded(tick, known))
        self._claimed = tick if self._complete < tick else NEVER
        return True

    def _bounded(self, tick: int, known: int) -> int:
        """A promised tick, cut back to the last window with a sample if it lies far past the `known` time."""
        if known == NEVER:
            return tick if abs(tick) <= self._layout.far else NEVER
        if tick <= known + self._layout.far:
            return tick
        newest = jumps.last_known(self._buffer, self._doubting, NEVER, FOREVER, before=known)
        return NEVER if newest == NEVER else newest + to_ticks(self.window) + 1

    def _closable(self, complete: int, max_windows: int | None = None) -> _Closing:
        limit = FOREVER if max_windows is None else max_windows
        return closable(
            self._layout.grid, self._buffer.tracks, self._buffer.ticks, self._closed, complete, limit
        )

    def _check_limits(self, intake: Intake, closing: _Closing, max_pending: int) -> None:
        numbers, closed, _, backlog = closing
        grid, tracks, ticks = self._layout.grid, self._buffer.tracks, self._buffer.ticks
        added = self._buffer.added_since(intake.mark)
        if backlog and closable(grid, added, ticks, self._closed, self._complete, len(numbers))[3]:
            raise LimitError(
                f"these samples would make more than {len(numbers):,} windows: send fewer at a time"
            )
        # The sensors that hold windows back get twice the room, so that they can always catch up.
        slowest = (tracks["trusted"] == watermark(tracks)) & (tracks["waived"] == 0)
        room = max_pending * (2 if added["count"][slowest].any() else 1)
        if count_from(added, ticks, closed) and count_from(tracks, ticks, closed) > room:
            names = ", ".join(repr(self._layout.sensors[index]) for index in np.flatnonzero(slowest)[:5])
            raise LimitError(
                f"more than {max_pending:,} samples would be waiting for {names}: "
                "send the sensors together, or say with complete_until how far the time is complete"
            )

    def _close(self, closing: _Closing) -> Windows:
        numbers, closed, self._due, _ = closing
        if closed == self._closed:
            return Windows(self._no_rows)
        layout, buffer, table = self._layout, self._buffer, self._no_rows
        if len(numbers):
            numbers = self._resets.claim(numbers, layout)
            features = np.empty((len(numbers), len(layout.feature_names)))
            edges = measure(
                layout.grid,
                layout.specs,
                buffer.tracks,
                buffer.ticks,
                buffer.values,
                buffer.blocks,
                numbers,
                features,
            )
            table = Table(layout, edges[0], edges[1], features)
        self._closed = closed
        if self._doubting:
            self._doubting = jumps.vouch(layout, buffer, self._doubting, closed)
        buffer.shrink(
            release(layout.grid, buffer.tracks, buffer.ticks, buffer.values, self._history.runs, closed)
        )
        return Windows(table)

    def _report(self, intake: Intake, result: Ingested) -> None:
        """Count the faults, and follow the clock if they show that it has gone back for good."""
        for fault in intake.faults:
            result.note(fault)
            if fault.sensor in self._layout.index and fault.reason != "wild_complete_until":
                reasons = self._faults.setdefault(fault.sensor, {})
                reasons[fault.reason] = reasons.get(fault.reason, 0) + fault.samples
        if "clock_reset" in result.reasons and not result.accepted and not result.backlog:
            behind = np.concatenate([screening.behind for screening in intake.screenings])
            if self._resets.confirmed(behind, self._closed, self._layout):
                result.windows = Windows.join(
                    [result.windows, self.advance((self.newest or 0.0) + self.window)]
                )
                result.messages.append("the clock has stayed behind, so the stream follows it from here on")
                self._resets.strays = []
                self._start_afresh()
