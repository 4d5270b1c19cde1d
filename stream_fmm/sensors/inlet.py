"""One stream's way in: text becomes codes, and with `auto` new sensors wait until they can be inferred."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np

from stream_fmm import frames
from stream_fmm.arrays import Floats
from stream_fmm.errors import LimitError
from stream_fmm.sensors.columns import Numbers, Samples, every_time, read_column
from stream_fmm.sensors.inference import FEWEST_SAMPLES, can_tell, infer_sensors
from stream_fmm.sensors.sensor import (
    FIRST_TEXT_CODE,
    LATEST_SECOND,
    MAX_STATES,
    Sensor,
    state_code,
    state_name,
)
from stream_fmm.sensors.setup import MAX_SENSORS, Setup

_FLOAT = np.dtype(np.float64)

type _Series = dict[str, tuple[Floats, Floats, list[str]]]
"""Times, values as numbers, and the texts among those values."""


class Admitted(NamedTuple):
    setup: Setup
    """The same object, unless it grew."""
    samples: Numbers
    inlet: Inlet
    """The one to go on with."""
    earlier: Numbers
    """Samples of earlier calls that need wait no longer."""
    deferred: int
    """How many of this call's samples wait."""


@dataclass(frozen=True, slots=True)
class Inlet:
    """Turns a stream's samples into numbers, and grows the set-up to fit them. It holds those that must wait."""

    waiting: _Series = field(default_factory=dict)

    def admit(self, setup: Setup, samples: Samples | Any) -> Admitted:
        """Take a frame, or each sensor's times and values. Text becomes NaN unless its sensor is a state."""
        if type(samples) is not dict and not isinstance(samples, Mapping):
            samples = frames.samples_of(samples)
        if not self.waiting and _are_plain(setup, samples):
            return Admitted(setup, cast(Numbers, samples), self, {}, 0)
        ready = {name: read_column(name, column) for name, column in samples.items()}
        waiting, earlier, deferred = dict(self.waiting), {}, 0
        if waiting or (setup.auto and not ready.keys() <= setup.sensors.keys()):
            given = {name: _sound(name, setup, *column) for name, column in ready.items()}
            for name, (times, values, texts) in given.items():
                if name in waiting:
                    old = waiting[name]
                    waiting[name] = np.append(old[0], times), np.append(old[1], values), old[2] + texts
                elif name not in setup.sensors and len(times) and len(waiting) < MAX_SENSORS:
                    waiting[name] = times, values, texts
            setup, told = _discover(setup, waiting, given)
            waiting = {name: own for name, own in waiting.items() if name not in told}
            earlier = {name: own for name, own in self.waiting.items() if name in told}
            deferred = sum(len(ready.pop(name)[1]) for name in waiting.keys() & ready.keys())
        setup, earlier_numbers = _as_numbers(setup, earlier)
        return Admitted(*_as_numbers(setup, ready), Inlet(waiting), earlier_numbers, deferred)

    def state(self) -> list[Any]:
        return [[name, *columns] for name, columns in self.waiting.items()]

    @classmethod
    def from_state(cls, state: list[Any]) -> Self:
        return cls({name: (times, values, texts) for name, times, values, texts in state})


def _are_plain(setup: Setup, samples: Samples) -> bool:
    """Whether they are `Numbers` already, of declared sensors that take any number as it is."""
    plain = setup.plain
    for name, column in samples.items():
        if type(column) is not tuple or len(column) != 2 or name not in plain:
            return False
        times, values = column
        if type(values) is not np.ndarray or values.dtype is not _FLOAT or values.ndim != 1:
            return False
        if type(times) is np.ndarray:
            if times.dtype is not _FLOAT or times.shape != values.shape:
                return False
        elif type(times) is not float or not plain[name]:
            return False
    return True


def _sound(
    name: str, setup: Setup, times: Floats | float, values: Floats, texts: list[str]
) -> tuple[Floats, Floats, list[str]]:
    times = every_time(name, setup.sensors.get(name), times, len(values))
    sound = (np.abs(times) < LATEST_SECOND) & np.isfinite(values)
    return times[sound], values[sound], texts


def _as_numbers(setup: Setup, series: Mapping[str, tuple[Any, Floats, list[str]]]) -> tuple[Setup, Numbers]:
    numbers = {}
    for name, (times, values, texts) in series.items():
        sensor = setup.sensors.get(name)
        if sensor and not sensor.period:
            times = every_time(name, sensor, times, len(values))
        if sensor and sensor.kind == "state":
            setup = _with_states(setup, name, values, texts)
        elif texts:
            values = np.where(np.isin(values, [state_code(text) for text in texts]), np.nan, values)
        numbers[name] = times, values
    return setup, numbers


def _with_states(setup: Setup, name: str, values: Floats, texts: list[str]) -> Setup:
    """Add the states that are new, while there is room. Time in any other counts towards no state."""
    sensor = setup.sensors[name]
    if len(sensor.states) == MAX_STATES or setup.codes[name].issuperset(values.tolist()):
        return setup
    numbers = np.unique(values[np.abs(values) < FIRST_TEXT_CODE])[:MAX_STATES]
    states = tuple(dict.fromkeys([*sensor.states, *texts, *map(state_name, numbers)]))[:MAX_STATES]
    if states != sensor.states:
        with suppress(LimitError):
            return setup.with_sensors({name: replace(sensor, states=states)})
    return setup


def _discover(setup: Setup, waiting: _Series, given: _Series) -> tuple[Setup, set[str]]:
    """Declare the waiting sensors that can be told by now. Returns also the names that need wait no longer."""
    series = given | waiting
    newest = max((times.max(initial=-np.inf) for times, _, _ in series.values()), default=0.0)
    unknown = {name: own for name, own in waiting.items() if setup.auto and name not in setup.sensors}
    while told := [
        name
        for name, (times, values, texts) in unknown.items()
        if (setup.window and _is_text(values, texts)) or can_tell(name, times, newest, setup.window)
    ]:  # twice, if the first sensors give the set-up its window
        found = infer_sensors({name: (own[0], _decode(*own[1:])) for name, own in series.items()})
        for name in told:
            if found[name].kind == "level" and len(unknown[name][0]) < FEWEST_SAMPLES:
                found[name] = Sensor(kind="held")  # its stream has gone on without it
        try:
            setup = setup.with_sensors({name: found[name] for name in told})
        except LimitError:
            for name in told:  # those that do not fit go on as unknown sensors
                with suppress(LimitError):
                    setup = setup.with_sensors({name: found[name]})
        unknown = {name: own for name, own in unknown.items() if name not in told}
    return setup, waiting.keys() - unknown.keys()


def _is_text(values: Floats, texts: list[str]) -> bool:
    """One word, such as "unavailable", may only stand in for a reading."""
    return len(set(texts)) > 1 and bool((values >= FIRST_TEXT_CODE).all())


def _decode(values: Floats, texts: list[str]) -> Any:
    """Which text it was does not matter to inference."""
    return np.where(values >= FIRST_TEXT_CODE, np.array("text", object), values) if texts else values
