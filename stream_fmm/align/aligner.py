"""The aligner: one stream's samples in, closed windows out."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Self

import numpy as np

from stream_fmm.align.appending import APPENDED, WINDOW_DUE, append
from stream_fmm.align.buffer import SampleBuffer, count_from
from stream_fmm.align.clock import Clock
from stream_fmm.align.closing import closable, release
from stream_fmm.align.context import Context
from stream_fmm.align.features import measure
from stream_fmm.align.grid import FOREVER, MAX_SECONDS, TICKS_PER_SECOND, to_seconds
from stream_fmm.align.health import SensorHealth, sensor_health
from stream_fmm.align.history import History, file_receipts
from stream_fmm.align.intake import NO_TIMES, Column, Intake, Samples
from stream_fmm.align.layout import Layout, make_layout
from stream_fmm.align.report import Fault, Ingested, suggest
from stream_fmm.align.resets import Resets
from stream_fmm.align.windows import Table, Windows
from stream_fmm.archive import State
from stream_fmm.arrays import Ints
from stream_fmm.errors import FormatError, InputError
from stream_fmm.features.spectra import band_shares
from stream_fmm.sensors import Sensor, Setup

MAX_PENDING = 20_000_000
MAX_CLOCK_LEAD_SECONDS = 2 * 3600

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
        self,
        periods: Mapping[str, Sensor | float] | Setup,
        window: float | None = None,
        hop: float | None = None,
    ) -> None:
        if not periods:
            raise InputError('periods must map at least one sensor name to seconds, such as {"flow": 0.1}')
        self._layout = make_layout(periods if isinstance(periods, Setup) else Setup(periods, window, hop))
        periods = self._layout.periods
        self._no_rows = Table.empty(self._layout)
        self._buffer = SampleBuffer(len(periods))
        self._history = History(len(periods))
        self._context = Context(self._layout)
        self._clock = Clock()
        self._resets = Resets()
        self._faults: dict[str, dict[str, int]] = {}
        self._reading = np.empty(1)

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
        return count_from(self._buffer.tracks, self._buffer.ticks, self._clock.closed)

    @property
    def newest(self) -> float | None:
        """The latest sample time that is not in doubt."""
        return to_seconds(self._buffer.newest())

    @property
    def closed_until(self) -> float | None:
        """Samples before this time are late."""
        return to_seconds(self._clock.closed)

    @property
    def waiting_for(self) -> list[str]:
        """The sensors that can hold a window back."""
        waived = self._buffer.tracks["waived"].tolist()
        return [name for name, skipped in zip(self._layout.sensors, waived, strict=True) if not skipped]

    def add(self, sensor: str, t: Column, v: Column) -> Windows:
        """Add one sample or arrays of them, and return the windows that closed.

        Bad samples are left out and counted in `health`. Raises `InputError` for an unknown sensor.
        """
        index, buffer, clock = self._index(sensor), self._buffer, self._clock
        if isinstance(t, float | int) and isinstance(v, float | int) and not clock.doubting:
            specs, reading, bounds = self._layout.specs, self._reading, (clock.closed, clock.due, MAX_SECONDS)
            reading[0] = v
            outcome = append(
                specs, buffer.tracks, index, buffer.ticks, buffer.values, NO_TIMES, float(t), reading, bounds
            )
            if outcome == APPENDED:
                return Windows(self._no_rows)
            if outcome == WINDOW_DUE:
                return self._close(self._closable())
        return self.ingest({sensor: (t, v)}).windows

    def advance(self, t: float) -> Windows:
        """Promise that nothing earlier than `t` is still to come, and return the windows that closed.

        A time far past every sample, such as infinity, closes only up to the last window that holds one.
        """
        if math.isnan(t):
            raise InputError("advance needs a time in seconds, not NaN")
        self._clock.promise(self._layout, self._buffer, t)
        return self._close(self._closable())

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
        layout, buffer, clock = self._layout, self._buffer, self._clock
        if not layout.sensors:
            return Ingested(Windows(self._no_rows))
        horizon = MAX_SECONDS if now is None else min(float(now) + MAX_CLOCK_LEAD_SECONDS, MAX_SECONDS)
        intake, before = Intake(buffer), clock.fields()
        try:
            intake.take(layout, self._history, samples, (clock.closed, clock.due, horizon))
            if intake.screenings or clock.doubting:
                clock.vouch(layout, buffer, [screening.sensor for screening in intake.screenings])
            if complete_until is not None and not clock.consider(layout, buffer, complete_until, horizon):
                intake.faults.append(Fault("", "wild_complete_until", 1, complete_until))
            numbers, closed, _, backlog = closing = self._closable(max_windows)
            if backlog:
                intake.check_windows(layout, clock.closed, clock.complete, len(numbers))
            if len(buffer.ticks) > max_pending:
                intake.check_pending(layout, closed, max_pending)
        except BaseException:
            intake.undo()
            self._clock = Clock(*before)
            raise
        file_receipts(buffer.tracks, self._history.receipts)
        result = Ingested(self._close(closing), intake.accepted, heard=intake.heard, backlog=backlog)
        if intake.faults or intake.screenings:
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
            self._clock.complete = max(self._clock.complete, self._buffer.newest())
        return self._close(self._closable(max_windows))

    def add_sensor(self, name: str, period: float) -> None:
        """Declare one more sensor. Its features come after the others, and open windows wait for it."""
        if name in self._layout.index:
            raise InputError(f"the sensor {name!r} is already declared")
        self.extend(self._layout.setup.with_sensors({name: Sensor(period)}))

    def extend(self, setup: Setup) -> None:
        """Follow a set-up that has gained sensors or states."""
        if setup is not self._layout.setup:
            self._restore(self.state(), make_layout(setup))

    def health(self) -> dict[str, SensorHealth]:
        """The condition of each sensor."""
        present = max(self._buffer.newest(), self._clock.complete)
        return {
            name: sensor_health(self._layout, self._buffer, index, present, self._faults.get(name, {}))
            for name, index in self._layout.index.items()
        }

    def state(self) -> State:
        """A copy of everything that later results depend on, for `archive.dumps`."""
        return {
            "setup": self._layout.setup.state(),
            "clock": asdict(self._clock),
            "buffer": self._buffer.state(),
            "history": self._history.state(),
            "context": self._context.state(),
            "spans": [list(span) for span in self._resets.spans],
            "strays": list(self._resets.strays),
            "faults": [(name, dict(reasons)) for name, reasons in self._faults.items()],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The aligner that gave `state`. Raises `FormatError` if it is not one."""
        try:
            aligner = (
                cls(Setup.from_state(state["setup"]))
                if "setup" in state
                else cls(dict(state["periods"]), state["window"], state["hop"])
            )
            aligner._restore(state, aligner._layout)
        except (KeyError, TypeError, ValueError) as error:
            raise FormatError(f"this is not the state of an aligner: {error!r}") from error
        return aligner

    def _restore(self, state: State, layout: Layout) -> None:
        self._layout, self._no_rows = layout, Table.empty(layout)
        self._buffer = SampleBuffer.from_state(state["buffer"], len(layout.sensors))
        self._history = History.from_state(state["history"], len(layout.sensors))
        self._context = Context.from_state(state["context"], layout)
        self._clock = Clock(**{**state["clock"], "doubting": tuple(state["clock"]["doubting"])})
        self._resets = Resets([list(span) for span in state["spans"]], list(state["strays"]))
        self._faults = {name: dict(reasons) for name, reasons in state["faults"]}

    def _index(self, sensor: str) -> int:
        index = self._layout.index.get(sensor)
        if index is None:
            raise InputError(f"unknown sensor {sensor!r}: {suggest(sensor, self._layout.sensors)}")
        return index

    def _closable(self, max_windows: int | None = None) -> _Closing:
        buffer, clock, limit = self._buffer, self._clock, FOREVER if max_windows is None else max_windows
        return closable(self._layout.grid, buffer.tracks, buffer.ticks, clock.closed, clock.complete, limit)

    def _close(self, closing: _Closing) -> Windows:
        """Measure the windows, and let go of the samples that only they needed."""
        layout, buffer, clock = self._layout, self._buffer, self._clock
        numbers, closed, clock.due, _ = closing
        table = self._measure(self._resets.claim(numbers, layout)) if len(numbers) else self._no_rows
        if closed != clock.closed:
            clock.closed = closed
            if clock.doubting:
                clock.vouch(layout, buffer, [])
            held = release(
                layout.grid, buffer.tracks, buffer.ticks, buffer.values, self._history.runs, closed
            )
            buffer.shrink(held)
        return Windows(table)

    def _measure(self, numbers: Ints) -> Table:
        layout, buffer = self._layout, self._buffer
        features = np.full((len(numbers), len(layout.feature_names)), np.nan)
        arrays = measure(
            layout.grid,
            layout.specs,
            buffer.tracks,
            buffer.ticks,
            buffer.values,
            buffer.blocks,
            numbers,
            features,
        )
        self._context.extend(layout, numbers, features)
        for sensor, bands, column in layout.spectra:
            ticks, values = buffer.held(sensor)
            firsts, stops = ticks.searchsorted(
                np.rint(np.array(arrays[:2]) * TICKS_PER_SECOND).astype(np.int64)
            )
            rows = np.flatnonzero(stops - firsts >= 0.75 * bands.segment)
            segments = np.zeros((len(rows), bands.segment), np.float32)
            for segment, first, stop in zip(segments, firsts[rows], stops[rows], strict=True):
                part = values[max(first, stop - bands.segment) : stop]
                segment[: len(part)] = part - part.mean()
            shares = band_shares(segments, bands)
            features[rows, column : column + shares.shape[1]] = shares
        return Table(layout, *arrays, features)

    def _report(self, intake: Intake, result: Ingested) -> None:
        """Count the faults, and follow the clock if they show that it has gone back for good."""
        layout, closed, strays = self._layout, self._clock.closed, []
        for screening in intake.screenings:
            if len(late := screening.late):
                astray = self._resets.astray(late, closed, layout)
                result.behind[layout.sensors[screening.sensor]] = (
                    late / TICKS_PER_SECOND,
                    screening.late_values,
                )
                strays.append(late[astray])
                screening.note("clock_reset", strays[-1] / TICKS_PER_SECOND)
                screening.note("late", late[~astray] / TICKS_PER_SECOND)
            for fault in screening.faults:
                result.note(fault)
                reasons = self._faults.setdefault(fault.sensor, {})
                reasons[fault.reason] = reasons.get(fault.reason, 0) + fault.samples
        for fault in intake.faults:
            result.note(fault)
        alone = "clock_reset" in result.reasons and not result.accepted and not result.backlog
        if alone and self._resets.confirmed(np.concatenate(strays), self._buffer.newest(), layout):
            result.windows = Windows.join([result.windows, self._restart()])
            result.messages.append("the clock has stayed behind, so the stream follows it from here on")

    def _restart(self) -> Windows:
        """Close the open windows and forget the stream's time, keeping the counts of its samples."""
        windows = self.advance((self.newest or 0.0) + self.window)
        tracks = self._buffer.tracks
        self._buffer, self._history = SampleBuffer(len(tracks)), History(len(tracks))
        self._buffer.tracks["released"] = tracks["released"] + tracks["count"]
        self._context, self._clock, self._resets.strays = Context(self._layout), Clock(), []
        return windows
