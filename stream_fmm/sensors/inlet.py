"""One stream's way in: text becomes codes, and with `auto` new sensors wait until their period is known."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stream_fmm.archive import State
from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError, LimitError
from stream_fmm.sensors.columns import Column, Samples, every_time, read_columns
from stream_fmm.sensors.inference import infer_sensors, shows_its_pace
from stream_fmm.sensors.sensor import FIRST_TEXT_CODE, MAX_STATES, Sensor, state_code, state_name
from stream_fmm.sensors.setup import MAX_SENSORS, Setup

_PATIENCE_WINDOWS = 10
"""A new sensor that has shown no pace when its stream is so many windows further on is taken to be held."""
_MAX_WAITING = 64
"""So is one that has shown none in so many samples."""

type _Waiting = dict[str, tuple[Floats, Floats, list[str]]]
"""Times, values as numbers, and the texts among those values."""


class Inlet:
    """Turns a stream's samples into numbers, and grows the set-up to fit them."""

    __slots__ = ("_waiting",)

    def __init__(self) -> None:
        self._waiting: _Waiting = {}

    @property
    def pending(self) -> int:
        """How many samples wait for their sensor's period to be known. A later `admit` returns them."""
        return sum(len(times) for times, _, _ in self._waiting.values())

    def admit(self, setup: Setup, samples: Samples) -> tuple[Setup, Samples]:
        """The set-up, which is the same object unless it grew, and the samples as numbers.

        Text becomes NaN unless its sensor is a state. Samples that are numbers already pass unchanged.
        """
        sensors = setup.sensors
        if not self._waiting and all(
            _is_plain(sensors.get(name), values) for name, (_, values) in samples.items()
        ):
            return setup, samples
        waiting, ready = dict(self._waiting), {}
        for name, (given_times, given_values) in samples.items():
            codes, texts = _encode(name, given_values)
            times, values = read_columns(name, given_times, codes)
            if name in waiting or (setup.auto and name not in sensors and len(waiting) < MAX_SENSORS):
                times = every_time(name, sensors.get(name), times, len(values))
                before = waiting.get(name, (times[:0], values[:0], []))
                waiting[name] = np.append(before[0], times), np.append(before[1], values), before[2] + texts
            else:
                ready[name] = times, values, texts
        if waiting:
            setup, released = _discover(setup, waiting, ready)
            ready |= {name: waiting.pop(name) for name in released}
        numeric: dict[str, tuple[Column, Column]] = {}
        for name, (times, values, texts) in ready.items():
            sensor = setup.sensors.get(name)
            if sensor and sensor.kind == "state":
                setup = _with_states(setup, name, values, texts)
            elif texts:
                values = np.where(np.isin(values, [state_code(text) for text in texts]), np.nan, values)
            numeric[name] = times if times.ndim else float(times), values
        self._waiting = waiting
        return setup, numeric

    def state(self) -> State:
        return {"waiting": [[name, *columns] for name, columns in self._waiting.items()]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        inlet = cls()
        inlet._waiting = {name: (times, values, texts) for name, times, values, texts in state["waiting"]}
        return inlet


def _is_plain(sensor: Sensor | None, values: Column) -> bool:
    numeric = isinstance(values, np.ndarray) and values.dtype == np.float64
    return numeric and sensor is not None and sensor.kind != "state"


def _encode(name: str, values: Any) -> tuple[Floats, list[str]]:
    """Values as numbers, and the texts that got a code."""
    with suppress(TypeError, ValueError, OverflowError):
        return np.asarray(values, np.float64), []
    cells = np.atleast_1d(np.asarray(values, object)).tolist()
    try:
        names = {cell: "" if cell is None else state_name(cell) for cell in dict.fromkeys(cells)}
    except TypeError as error:
        raise InputError(f"{name!r} needs values that are numbers or text: {error}") from error
    codes = {cell: state_code(text) for cell, text in names.items()}
    texts = [text for cell, text in names.items() if FIRST_TEXT_CODE <= codes[cell] < np.inf]
    return np.array([codes[cell] for cell in cells]), texts


def _with_states(setup: Setup, name: str, values: Floats, texts: list[str]) -> Setup:
    """Add the states that are new, while there is room. Time in any other counts towards no state."""
    sensor = setup.sensors[name]
    numbers = np.unique(values[np.abs(values) < FIRST_TEXT_CODE])[:MAX_STATES]
    states = tuple(dict.fromkeys([*sensor.states, *texts, *map(state_name, numbers)]))[:MAX_STATES]
    if states != sensor.states:
        with suppress(LimitError):
            return setup.with_sensors({name: replace(sensor, states=states)})
    return setup


def _discover(setup: Setup, waiting: _Waiting, ready: _Waiting) -> tuple[Setup, list[str]]:
    """Declare the waiting sensors that can be told by now. Returns also the names that need wait no longer."""
    patience = np.inf if setup.window is None else _PATIENCE_WINDOWS * setup.window
    columns = (*waiting.values(), *ready.values())
    newest = max(np.max(times, initial=-np.inf, where=np.isfinite(times)) for times, _, _ in columns)
    released, decided = [], {}
    for name, (times, values, texts) in waiting.items():
        sound = np.isfinite(times) & np.isfinite(values)
        if name in setup.sensors or not setup.auto or not sound.any():
            released.append(name)
        elif (
            shows_its_pace(times[sound]) or len(times) >= _MAX_WAITING or newest - times[sound][0] > patience
        ):
            decided[name] = (
                times,
                Sensor(kind="state", states=tuple(texts[:MAX_STATES])).decode(values) if texts else values,
            )
    found = infer_sensors(decided)
    try:
        setup = setup.with_sensors(found) if found else setup
    except LimitError:
        for name, sensor in found.items():  # those that do not fit go on as unknown sensors
            with suppress(LimitError):
                setup = setup.with_sensors({name: sensor})
    return setup, [*released, *decided]
