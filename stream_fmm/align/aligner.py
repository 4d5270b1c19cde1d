"""The aligner: one stream's samples in, closed windows out."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from itertools import chain
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from stream_fmm.align.buffer import SampleBuffer
from stream_fmm.align.clock import Clock
from stream_fmm.align.grid import FOREVER, NEVER, TICKS_PER_SECOND, Found, to_seconds, to_ticks
from stream_fmm.align.health import SensorHealth, sensors_health, stuck_sensors
from stream_fmm.align.intake import NO_TIMES, Intake
from stream_fmm.align.layout import Layout, make_layout
from stream_fmm.align.measuring import Measurer
from stream_fmm.align.report import Fault, Ingested, suggest
from stream_fmm.align.resets import LOST_CLOCK_TICKS, Resets
from stream_fmm.align.screening import Screening
from stream_fmm.align.windows import Table, Windows
from stream_fmm.archive import State
from stream_fmm.errors import FormatError, InputError
from stream_fmm.features import Feature
from stream_fmm.sensors import Inlet, Sensor, Setup
from stream_fmm.sensors.columns import Column, Numbers, Samples
from stream_fmm.sensors.sensor import LATEST_SECOND

MAX_PENDING = 20_000_000
MAX_CLOCK_LEAD_SECONDS = 2 * 3600

_NUMBER = float, int


class _Closing(NamedTuple):
    """The windows that can close, the number of the first that then stays open, and whether a limit set that."""

    found: Found
    stop: int
    backlog: bool


class TimeScaleAligner:
    """Cuts sensors that report at different rates into common windows, by the samples' own timestamps.

    `periods` gives each sensor's usual seconds between samples, or its `Sensor`; "auto" infers them. `window`
    defaults to the slowest period and `hop` to `window`. A window closes once every sensor that is not held has
    reported up to its end, or `advance` says so.

    >>> aligner = TimeScaleAligner({"vibration": 0.5, "temperature": 2.0})
    >>> aligner.add("vibration", [0.0, 0.5, 1.0, 1.5, 2.0], [3, 1, 4, 1, 5])
    []
    >>> [window] = aligner.add("temperature", [0.0, 2.0], [20.5, 20.7])
    >>> window.start, window.end, window.intervals["vibration"]
    (0.0, 2.0, Interval(low=1.0, high=4.0))
    >>> window.features["temperature mean"]
    20.5
    """

    _setup: Setup
    _layout: Layout
    _inlet: Inlet

    def __init__(
        self,
        periods: Mapping[str, Sensor | float] | Literal["auto"] | Setup,
        window: float | None = None,
        hop: float | None = None,
    ) -> None:
        if not isinstance(periods, Setup):
            periods = Setup({}, window, hop, True) if periods == "auto" else Setup(periods, window, hop)
        if not periods.sensors and not periods.auto:
            raise InputError('there are no sensors: declare each with its period, such as {"flow": 0.1}')
        self._load(periods, None)

    @property
    def setup(self) -> Setup:
        """It gains the states that samples show and, with "auto", their sensors."""
        return self._setup

    @property
    def periods(self) -> dict[str, float | None]:
        return {name: sensor.period for name, sensor in self._setup.sensors.items()}

    @property
    def window(self) -> float:
        return self._layout.window

    @property
    def hop(self) -> float:
        return self._layout.hop

    @property
    def feature_names(self) -> tuple[Feature, ...]:
        return self._layout.feature_names

    @property
    def pending(self) -> int:
        """How many samples lie after the last closed window."""
        return self._buffer.count_from(self._clock.closed)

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
        clock, known = self._clock, self._setup.sensors.get(sensor)
        if known is None and not self._setup.auto:
            self._index(sensor)
        one = isinstance(t, _NUMBER) and isinstance(v, _NUMBER) and t == t
        if one and known and not known.held and not clock.doubting:
            batch = np.array((self._layout.index[sensor], 1, t, v), np.float64)
            if self._buffer.append(batch[:3], NO_TIMES, batch[3:], clock.closed, LATEST_SECOND):
                due = batch.item(2) * TICKS_PER_SECOND + 1 >= clock.due
                return self._close(self._closable() if due else None)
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
        samples: Samples | Any,
        complete_until: float | None = None,
        now: float | None = None,
        max_windows: int | None = None,
        max_pending: int = MAX_PENDING,
    ) -> Ingested:
        """Add a frame, or each sensor's times and values, and report what became of them.

        `complete_until` is a promise like `advance`, but is ignored if it looks wrong. Times hours ahead of
        `now`, the caller's clock, are rejected. Raises `LimitError`, with nothing changed, if these samples
        would make more than `max_windows` windows or leave more than `max_pending` samples waiting.
        """
        horizon = LATEST_SECOND if now is None else min(float(now) + MAX_CLOCK_LEAD_SECONDS, LATEST_SECOND)
        limits = complete_until, horizon, max_windows, max_pending
        setup, numbers, inlet, earlier, deferred = self._inlet.admit(self._setup, samples)
        if setup is self._setup and not earlier:
            intake, closing = self._take(numbers, *limits)
        else:
            before = self._setup, self.state()
            try:
                self._load(setup, before[1])
                # They were counted as accepted when they came, so none is late.
                Intake(self._layout, self._buffer).take(earlier, NEVER, horizon)
                self._clock.confirm(self._layout, self._buffer, list(range(len(setup.sensors))))
                intake, closing = self._take(numbers, *limits)
            except BaseException:
                self._load(*before)
                raise
        self._inlet = inlet
        result = Ingested(self._close(closing), intake.accepted, heard=intake.heard)
        result.backlog = closing is not None and closing.backlog
        if intake.faults or intake.screenings:
            self._sort_late(intake.screenings, result, now)
            for fault in chain(*(screening.faults for screening in intake.screenings), intake.faults):
                self._note(fault, result)
        result.accepted += deferred
        return result

    def recount(self, result: Ingested, judged: Mapping[tuple[str, str], int]) -> None:
        """Count the samples that were `behind` as a backfill has judged them, by sensor and reason."""
        for name, (times, _) in result.behind.items():
            self._faults[name] -= Counter(late=len(times))
        result.take_back_late()
        for (name, reason), samples in judged.items():
            if samples:
                self._note(Fault(name, reason, samples), result)

    def stop_waiting(self, sensor: str, max_windows: int | None = None) -> Windows:
        """Let windows close without this sensor until it reports again, and return those that do.

        When that leaves no sensor to wait for, the whole device is quiet: windows close up to its newest
        sample, and all its sensors are awaited again.
        """
        tracks = self._buffer.tracks
        tracks["waived"][self._index(sensor)] = 1
        if tracks["waived"].all():
            tracks["waived"] = self._layout.specs["held"]
            self._clock.complete = max(self._clock.complete, self._buffer.newest())
        return self._close(self._closable(max_windows))

    def add_sensor(self, name: str, period: Sensor | float) -> None:
        """Declare one more sensor. Its features come after the others, and open windows wait for it."""
        if name in self._layout.index:
            raise InputError(f"the sensor {name!r} is already declared")
        self.extend(self._setup.with_sensors({name: period}))

    def extend(self, setup: Setup) -> None:
        """Follow a set-up that has gained sensors or states."""
        if setup is not self._setup and make_layout(setup) is not self._layout:
            self._load(setup, self.state())
        self._setup = setup

    def health(self) -> dict[str, SensorHealth]:
        """The condition of each sensor."""
        present = max(self._buffer.newest(), self._clock.complete)
        return sensors_health(self._layout, self._buffer, present, self._faults)

    def frozen(self) -> list[str]:
        """The sensors that `health` calls stuck, at a small part of its cost."""
        return stuck_sensors(self._layout, self._buffer)

    def state(self) -> State:
        """A copy of everything that later results depend on, for `archive.dumps`."""
        return self._resets.state() | {
            "setup": self._setup.state(),
            "inlet": self._inlet.state(),
            "clock": asdict(self._clock),
            "buffer": self._buffer.state(),
            "context": self._measurer.state(),
            "faults": [(name, dict(reasons)) for name, reasons in self._faults.items()],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The aligner that gave `state`, which may be of format 1. Raises `FormatError` if it is not one."""
        aligner = cls.__new__(cls)
        try:
            if "setup" in state:
                aligner._load(Setup.from_state(state["setup"]), state)
            else:
                aligner._load(Setup(dict(state["periods"]), state["window"], state["hop"]), state)
        except (KeyError, TypeError, ValueError) as error:
            raise FormatError(f"this is not the state of an aligner: {error!r}") from error
        return aligner

    def _load(self, setup: Setup, state: State | None) -> None:
        self._setup, self._layout = setup, (layout := make_layout(setup))
        self._no_rows, self._resets = Table.empty(layout), Resets(state)
        self._measurer = Measurer(layout, state and state["context"])
        if state is None:
            self._inlet, self._buffer, self._clock = Inlet(), SampleBuffer(layout.specs), Clock()
            self._faults: dict[str, Counter[str]] = {}
        else:
            self._inlet = Inlet.from_state(state.get("inlet", []))
            self._buffer = SampleBuffer.from_state(state["buffer"], layout.specs)
            self._clock = Clock(**state["clock"] | {"doubting": tuple(state["clock"]["doubting"])})
            self._faults = {name: Counter(reasons) for name, reasons in state["faults"]}

    def _index(self, sensor: str) -> int:
        index = self._layout.index.get(sensor)
        if index is None:
            raise InputError(f"unknown sensor {sensor!r}: {suggest(sensor, self._layout.sensors)}")
        return index

    def _take(
        self, samples: Numbers, until: float | None, horizon: float, max_windows: int | None, max_pending: int
    ) -> tuple[Intake, _Closing | None]:
        """Put the samples in the buffer and move the clock on, or if that passes a limit, do neither."""
        layout, buffer, clock = self._layout, self._buffer, self._clock
        intake, before = Intake(layout, buffer), clock.fields()
        try:
            intake.take(samples, clock.closed, horizon)
            if intake.screenings or clock.doubting:
                clock.confirm(layout, buffer, [screening.sensor for screening in intake.screenings])
            if until is not None and layout.sensors and not clock.consider(layout, buffer, until, horizon):
                intake.faults.append(Fault("", "wild_complete_until", 1, until))
            closing = self._closable(max_windows)
            if closing and closing.backlog:
                intake.check_windows(*self._over(), closing.found.count)
            if len(buffer.ticks) > max_pending:
                intake.check_pending(
                    layout.grid.end(closing.stop - 1) if closing else clock.closed, max_pending
                )
        except BaseException:
            intake.undo()
            self._clock = Clock(*before)
            raise
        return intake, closing

    def _over(self) -> tuple[int, int]:
        """The range of the numbers of the windows that are open, and that nothing holds back."""
        grid, clock = self._layout.grid, self._clock
        until = max(self._buffer.watermark(), clock.complete)
        return grid.first_ending_after(clock.closed), grid.first_ending_after(until)

    def _closable(self, max_windows: int | None = None) -> _Closing | None:
        first, stop = self._over()
        if first >= stop:
            return None
        limit = FOREVER if max_windows is None else max_windows
        found = self._layout.grid.find(self._buffer.tracks, self._buffer.ticks, first, stop, limit + 1)
        if found.count > limit:
            return _Closing(found._replace(count=limit), found.edges.item(2, limit), True)
        return _Closing(found, stop, False)

    def _close(self, closing: _Closing | None) -> Windows:
        """Measure the windows, and let go of the samples that only they needed."""
        layout, buffer, clock, table = self._layout, self._buffer, self._clock, self._no_rows
        if closing:
            if closing.found.count:
                table = self._measurer.measure(buffer, self._resets.claim(closing.found, layout))
            clock.closed, clock.due = layout.grid.end(closing.stop - 1), layout.grid.end(closing.stop)
            if clock.doubting:
                clock.confirm(layout, buffer, [])
            buffer.release(min(clock.closed, layout.grid.start(closing.stop)))
        return Windows(table)

    def _note(self, fault: Fault, result: Ingested) -> None:
        result.note(fault)
        if fault.sensor in self._layout.index and fault.reason != "wild_complete_until":
            self._faults.setdefault(fault.sensor, Counter())[fault.reason] += fault.samples

    def _sort_late(self, screenings: list[Screening], result: Ingested, now: float | None) -> None:
        """Hand back old data, and follow a clock that has gone back for good."""
        late = [(screening, *screening.late) for screening in screenings if screening.late]
        if not late:
            return
        layout, resets, closed = self._layout, self._resets, self._clock.closed
        oldest_good, far_back = closed - LOST_CLOCK_TICKS, np.concatenate([ticks for _, ticks, _ in late])
        if len(far_back := far_back[far_back < closed - layout.far]):
            first, last = int(far_back.min()), int(far_back.max())
            went_back = resets.went_back(first, last, self._buffer.newest(), now, layout)
            if went_back and resets.has_windows(last, layout):
                oldest_good = closed - layout.far
            elif went_back and not result.accepted and not result.backlog:
                result.windows = Windows.join([result.windows, self._restart(last)])
                result.messages.append("the clock has stayed behind, so the stream follows it from here on")
        for screening, ticks, values in late:
            good, times = ticks >= oldest_good, ticks / TICKS_PER_SECOND
            screening.note("clock_reset", times[~good])
            screening.note("late", times[good])
            if good.any():
                result.behind[screening.name] = times[good], values[good]

    def _restart(self, tick: int) -> Windows:
        """Close the open windows and go on from this earlier tick, keeping the counts and what is held."""
        layout, old, windows = self._layout, self._buffer, self.advance((self.newest or 0.0) + self.window)
        stop = layout.grid.first_ending_after(tick)
        self._resets.end_run(layout)
        self._clock = Clock(layout.grid.end(stop - 1), layout.grid.end(stop))
        self._buffer, self._measurer = (buffer := SampleBuffer(layout.specs)), Measurer(layout)
        since = np.array([self._clock.closed - to_ticks(layout.window)])
        for sensor in layout.held:
            if old.tracks[sensor]["trusted"] != NEVER:
                buffer.rewrite(sensor, 0, since, old.samples(sensor)[1][-1:])
                buffer.tracks[sensor]["trusted"] = since[0]
        buffer.tracks["released"] = old.tracks["released"] + old.tracks["count"] - buffer.tracks["count"]
        return windows
