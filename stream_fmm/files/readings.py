"""What a sensor's odd cells mean: units, states, switches, and codes for `no reading`."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.column_names import find
from stream_fmm.files.cells.numbers import NO_READING
from stream_fmm.files.notes import LeftOut, Notes, shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.sensors import MAX_STATES, Sensor
from stream_fmm.sensors.sensor import FIRST_TEXT_CODE, state_code, state_name

NOT_NUMBERS = "values that are not numbers"
_SWITCHES = {"true": 1.0, "on": 1.0, "yes": 1.0, "false": 0.0, "off": 0.0, "no": 0.0}
_PREFIXES = {"": 1.0, "n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "h": 1e2, "k": 1e3, "K": 1e3}
_PREFIXES |= {"M": 1e6, "G": 1e9, "T": 1e12, "Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40}
_SECONDS = {
    "min": 60.0,
    "mins": 60.0,
    "h": 3600.0,
    "hour": 3600.0,
    "hours": 3600.0,
    "day": 86400.0,
    "days": 86400.0,
}
_SHORT = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9}
_NINES = [
    999,
    999.9,
    999.99,
    9999,
    9999.9,
    9999.99,
    99999,
    999999,
    32767,
    3276.7,
    327.67,
    1e30,
    3.4028235e38,
    9.9e37,
]
_CUSTOMARY = [
    *_NINES,
    *np.negative(_NINES),
    -99,
    -99.9,
    -99.99,
    -127,
    -200,
    -999.25,
    -32768,
    -3276.8,
    65535,
    6553.5,
]
_MOST_TEXTS = 1_000


class Readings:
    """`meaning` and `observe` see the whole file, `settle` decides for each sensor, and `clean` applies that."""

    def __init__(self, options: Options, notes: Notes) -> None:
        self.units: dict[str, str] = {}
        self.states: dict[str, Sensor] = {}
        self._options, self._notes = options, notes
        self._texts: defaultdict[str, dict[str, LeftOut]] = defaultdict(dict)
        self._numbers: Counter[str] = Counter()
        self._codes: defaultdict[str, set[float]] = defaultdict(set)
        self._watch = "none" not in map(str.lower, options.missing)
        try:
            self._missing = [
                float(text.replace(",", ".")) for text in options.missing if text.lower() != "none"
            ]
        except ValueError:
            raise FileError("--missing takes a number, or none; text is never taken as a reading") from None

    def meaning(self, sensor: str, word: str, measured: bool, case: LeftOut, bare: int) -> float:
        """The factor for a unit, or else the code of a text. `bare` of the sensor's numbers have no unit."""
        texts, meaning = self._texts[sensor], math.nan
        if measured and bare and word in _SHORT and self.units.get(sensor) != word:
            meaning = _SHORT[word]
        elif measured and (sensor in self.units or bare <= case.count):
            meaning = _factor(word, self.units.setdefault(sensor, word))
        elif not measured and not re.match(NO_READING, word) and (word in texts or len(texts) < _MOST_TEXTS):
            texts.setdefault(state_name(word), replace(case, count=0)).count += case.count
            return state_code(state_name(word))
        if math.isnan(meaning):
            self._notes.leave_out(
                "values in another unit" if measured else NOT_NUMBERS, case.count, case.example, case.row
            )
        return meaning

    def observe(self, sensor: str, times: Floats, values: Floats) -> None:
        """Take a stretch of one stream's samples, in time order."""
        if self._texts.get(sensor):
            plain = ~np.isin(values, list(map(state_code, self._texts[sensor])))
            times, values = times[plain], values[plain]
        self._numbers[sensor] += len(values)
        if self._watch:
            self._codes[sensor].update(_error_codes(times, values, self._missing))

    def settle(self, long: bool) -> None:
        """A sensor that is mostly text has states. In another, text is left out, but for `on`, `off` and the like."""
        forced = {
            find(name, list(self._texts)) for name, kind in self._options.kind.items() if kind == "state"
        }
        for sensor, texts in self._texts.items():
            others = {text: case for text, case in texts.items() if text.lower() not in _SWITCHES}
            mostly = sum(case.count for case in texts.values()) > 4 * self._numbers[sensor]
            if (sensor in forced and texts) or (others and mostly and 1 < len(texts) <= MAX_STATES):
                self.states[sensor] = Sensor(kind="state", states=tuple(sorted(texts)[:MAX_STATES]))
            elif long or self._numbers[sensor] or len(others) < len(texts):
                for case in others.values():
                    self._notes.leave_out(NOT_NUMBERS, case.count, case.example, case.row)

    def clean(self, sensor: str, values: Floats, notes: Notes) -> Floats:
        """The values with NaN for those that are no readings."""
        texts = self._texts.get(sensor, {})
        if texts and sensor not in self.states:
            values, coded = values.copy(), values >= FIRST_TEXT_CODE
            meanings = {state_code(text): _SWITCHES.get(text.lower(), math.nan) for text in texts}
            codes, places = np.unique(values[coded], return_inverse=True)
            values[coded] = np.array([meanings.get(code, code) for code in codes.tolist()])[places]
        reasons = {"values given to --missing": self._missing}
        for code in sorted(self._codes.get(sensor, ())):
            reasons[f"the value {code:g}, taken as a code for `no reading` (--missing=none keeps it)"] = [
                code
            ]
        for reason, listed in reasons.items():
            if listed and (marked := _among(values, listed)).any():
                notes.leave_out(reason, int(marked.sum()), f"{shorten(sensor)} = {values[marked][0]:g}")
                values = np.where(marked, np.nan, values)
        return values


def _among(values: Floats, codes: list[float]) -> np.ndarray:
    """Single precision also matches columns that were stored in it."""
    with np.errstate(over="ignore"):
        return np.isin(values.astype(np.float32), np.array(codes, np.float32))


def _factor(unit: str, usual: str) -> float:
    """How many of the `usual` unit make one `unit`, as a dashboard writes 900 W and then 1.2 kW."""

    def bases(name: str) -> dict[str, float]:
        found = {
            name.removeprefix(prefix): size for prefix, size in _PREFIXES.items() if name.startswith(prefix)
        }
        return found | ({"s": _SECONDS[name]} if name in _SECONDS else {})

    own, other = bases(unit), bases(usual)
    return next((own[base] / other[base] for base in own if base and base in other), math.nan)


def _error_codes(times: Floats, values: Floats, known: list[float]) -> list[float]:
    """Exact values that stand far from all others: customary ones, and any that keep coming for a moment."""
    distinct = np.unique(values[:: len(values) // 2000 + 1])
    if len(distinct) < 4:
        return []
    trim = min(max(3, len(distinct) // 10), len(distinct) // 2 - 1)
    low, high = distinct[trim], distinct[-1 - trim]
    floor, ceiling = max(2 * low - high, 0 if low >= 0 else -math.inf), 2 * high - low
    outside = (values < floor) | (values > ceiling)
    far, counts = np.unique(values[outside], return_counts=True)
    customary, given = _among(far, _CUSTOMARY), _among(far, known)
    if not (suspect := customary | ((counts > 2) & (far != 0) & (len(distinct) > 9))).any():
        return []
    others = far[~customary & ~given]
    gaps = np.diff(np.concatenate([[-math.inf], np.union1d(others, [low, high]), [math.inf]]))
    spaced = (
        np.minimum(gaps[:-1], gaps[1:])[np.searchsorted(np.union1d(others, [low, high]), others)] > high - low
    )
    suspect[~customary & ~given] &= spaced
    rest = np.concatenate([far[~suspect & ~given], [values[~outside].min(), values[~outside].max()]])
    codes = []
    for code, usual in zip(
        far[suspect & ~given][:50].tolist(), customary[suspect & ~given].tolist(), strict=False
    ):
        apart, impossible = np.abs(rest - code).min() > np.ptp(rest), code < 0 <= rest.min()
        if (usual and (apart or impossible)) or (apart and (impossible or _is_brief(times, values == code))):
            codes.append(code)
    return codes


def _is_brief(times: Floats, marked: np.ndarray) -> bool:
    """Whether a value comes in several short spells, unlike that of a machine at rest."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).clip(max=len(times) - 1)
    spells = times[edges[1::2]] - times[edges[::2]]
    return len(spells) > 2 and bool(np.median(spells) <= 3.5 * np.median(np.diff(times[:2001])))
