"""Reads the readings out of an MQTT message: a JSON object of sensors, a list of those, or a bare value."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic_core import from_json

from service.schemas.fields import LONGEST_NAME
from stream_fmm.errors import InputError

type Reading = tuple[str, float, float | str]
"""A sensor, a time and a value."""

_OTHER_CLOCKS = frozenset({"time", "timestamp", "ts"})
_NOT_SENSORS = _OTHER_CLOCKS | {"last_seen", "elapsed"}
_DATE = re.compile(r"\d{4}[-./]\d\d[-./]\d\d|\d+T\d\d:\d\d")
_YEAR_2001 = 1e9
_MILLISECONDS_FROM = 1e11
_MOST_CHANNELS = 16
_LONGEST_STATE = 64


def read(payload: bytes, sensor: str | None, arrived: float) -> list[Reading]:
    """Raise `InputError`, with the reason, for a message that has no reading."""
    try:
        content = from_json(payload)
    except ValueError as error:
        if sensor is None or payload.lstrip().startswith((b"{", b"[")):
            raise InputError(f"it is not JSON ({error})") from None
        try:
            content = payload.decode()
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text") from None
    is_batch = isinstance(content, list) and content and isinstance(content[0], dict)
    readings: list[Reading] = []
    for place, item in enumerate(content if is_batch else [content]):
        time = _take_time(item) if isinstance(item, dict) else None
        if time is None and place:
            raise InputError("each object of a list needs its time, as `t`")
        if sensor is None and not isinstance(item, dict):
            raise InputError("give a JSON object of sensors, or put the sensor's name in the topic")
        if sensor is not None and isinstance(item, dict):
            item = item.get("value", item.get("v", item))
        time = arrived if time is None else time
        readings += [(name, time, value) for name, value in _leaves(sensor or "", item)]
    if not readings:
        raise InputError("it holds no reading")
    return readings


def _take_time(item: dict[str, Any]) -> float | None:
    """`t` must be a time. Another clock, such as Tasmota's, is used only if it is set and has a zone."""
    if (given := item.pop("t", None)) is not None:
        if (time := _seconds(given)) is None:
            raise InputError("`t` must be epoch seconds, or RFC 3339 text with an offset")
        return time
    for key, value in item.items():
        if key.lower() in _OTHER_CLOCKS and (time := _seconds(value)) is not None and time > _YEAR_2001:
            return time
    return None


def _seconds(given: object) -> float | None:
    if isinstance(given, str):
        with suppress(ValueError):
            moment = datetime.fromisoformat(given)
            return moment.timestamp() if moment.tzinfo else None
    elif isinstance(given, int | float) and not isinstance(given, bool) and abs(given) < 1e20:
        return given / 1000 if given >= _MILLISECONDS_FROM else float(given)
    return None


def _leaves(name: str, value: object) -> Iterator[tuple[str, float | str]]:
    if len(name) > LONGEST_NAME:
        raise InputError(f"a sensor's name has 1 to {LONGEST_NAME} characters")
    match value:
        case float():
            yield name, value
        case int():
            yield name, float(value) if abs(value) < 1e300 else math.inf
        case str():
            if (reading := _from_text(name, value.strip())) is not None:
                yield name, reading
        case dict():
            for key, part in value.items():
                if key and key.lower() not in _NOT_SENSORS:
                    yield from _leaves(f"{name}.{key}" if name else key, part)
        case list():
            if len(value) > _MOST_CHANNELS:
                raise InputError(f"{name!r} has more than {_MOST_CHANNELS} channels: send a list of objects")
            for channel, part in enumerate(value):
                yield from _leaves(f"{name}.{channel}", part)


def _from_text(name: str, text: str) -> float | str | None:
    """A number or a state. Dates, units and serial numbers describe a reading, and are none themselves."""
    last_part = name.rpartition(".")[2].lower()
    if last_part == "id" or last_part.endswith("unit") or _DATE.match(text):
        return None
    try:
        return float(text)
    except ValueError:
        return text if 0 < len(text) <= _LONGEST_STATE else None
