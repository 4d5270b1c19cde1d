"""A body of line protocol as each stream's samples."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_fmm.arrays import Floats, Ints
from stream_fmm.errors import InputError
from stream_fmm.lineprotocol.kernels import NO_TIMESTAMP
from stream_fmm.lineprotocol.mapping import Aliases, Mapping, name_channels
from stream_fmm.lineprotocol.scanner import MAX_SERIES, scan

NANOSECONDS = {
    **dict.fromkeys(["ns", "n", "nanosecond"], 1),
    **dict.fromkeys(["us", "u", "µ", "microsecond"], 10**3),
    **dict.fromkeys(["ms", "millisecond"], 10**6),
    **dict.fromkeys(["s", "second"], 10**9),
    "m": 60 * 10**9,
    "h": 3_600 * 10**9,
}
"""In a tick, for each spelling of a precision in InfluxDB 1, 2 and 3."""

# A stamp of 1e9 to 5e9 seconds (the years 2001 to 2128) shows its unit by its size, and one too large for any
# other unit is in nanoseconds. Each size here begins a range with these ticks a second; 0 is unknown.
_SIZES = np.array([10**9, 5 * 10**9, 10**12, 5 * 10**12, 10**15, 5 * 10**15])
_TICKS_PER_SECOND = np.array([0, 1, 0, 10**3, 0, 10**6, 10**9])


@dataclass(frozen=True, slots=True)
class Parsed:
    """Times in seconds and values for each stream and sensor, in the body's order, and what was left out.

    Values with text among them are objects. A malformed line counts once among the reasons, and so does each
    field left out of a sound line.
    """

    streams: dict[str, dict[str, tuple[Floats, NDArray[Any]]]]
    aliases: Aliases
    reasons: dict[str, int]
    messages: list[str]

    @property
    def rejected(self) -> int:
        return sum(self.reasons.values())


def parse(
    body: bytes,
    precision: str = "auto",
    now: float | None = None,
    mapping: Mapping | None = None,
    max_series: int = MAX_SERIES,
    max_fields: int | None = None,
) -> Parsed:
    """Read a body of line protocol. Lines without a timestamp get `now`; booleans become 1 and 0.

    A bad line never raises. An unknown precision raises `InputError`, and too large a body `SplitError`.
    """
    if precision != "auto" and precision not in NANOSECONDS:
        raise InputError(f"precision: give ns, us, ms or s, not {precision[:80]!r}")
    found = scan(body, max_series=max_series, max_fields=max_fields)
    aliases: Aliases = {}
    names, channels = name_channels(found, mapping or Mapping(), max_series, aliases)
    times = _seconds(found.timestamps, precision)
    times[found.timestamps == NO_TIMESTAMP] = time.time() if now is None else now
    if len(unknown := (np.isnan(times) & (channels >= 0)).nonzero()[0]):
        message = f"the timestamp {found.timestamps[unknown[0]]} is no recent time in any unit"
        found.problems.add("no_precision", len(unknown), f"{message}: give `precision` as ns, us, ms or s")
        channels[unknown] = -1

    order, bounds = _group(channels, len(names))
    times, numbers, text_numbers = times[order], found.values[order], found.text_numbers[order]
    texts = np.array(found.texts, object)
    streams: dict[str, dict[str, tuple[Floats, NDArray[Any]]]] = {}
    for (stream, sensor), start, end in zip(names, bounds, bounds[1:], strict=False):
        values, own = numbers[start:end], text_numbers[start:end]
        if found.texts and (own >= 0).any():
            values = np.where(own >= 0, texts[own], values)
        if start < end:
            streams.setdefault(stream, {})[sensor] = times[start:end], values
    return Parsed(streams, aliases, dict(found.problems.reasons), found.problems.messages)


def _group(channels: Ints, count: int) -> tuple[Ints, list[int]]:
    """The order that puts each channel's rows together, and where each channel starts in it."""
    narrow = channels.astype(np.int16) if count < 2**15 else channels  # numpy sorts 16 bits by radix.
    bounds = np.bincount(channels + 1, minlength=count + 1).cumsum()
    return narrow.argsort(kind="stable"), bounds.tolist()


def _seconds(timestamps: Ints, precision: str) -> Floats:
    """NaN where the unit is unknown."""
    sizes = np.abs(timestamps)
    if precision == "auto":
        ticks = _TICKS_PER_SECOND[_SIZES.searchsorted(sizes, "right")]
    elif NANOSECONDS[precision] > 10**9:
        return timestamps.astype(np.float64) * (NANOSECONDS[precision] // 10**9)
    else:
        ticks = np.array(10**9 // NANOSECONDS[precision])
    # Nanoseconds do not fit a double, so whole seconds are split off before dividing.
    divisors = np.maximum(ticks, 1)
    whole, rest = np.divmod(timestamps, divisors)
    return np.where(
        ticks == 0, np.nan, np.where(sizes < 2**53, timestamps / divisors, whole + rest / divisors)
    )
