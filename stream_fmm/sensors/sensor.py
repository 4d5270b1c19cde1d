"""One sensor's declaration."""

import hashlib
import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from stream_fmm.arrays import Floats
from stream_fmm.errors import InputError, LimitError

Kind = Literal["level", "held", "state", "angle", "counter"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_STATES = 32
MAX_STATE_LENGTH = 200
MIN_SECONDS, MAX_SECONDS = 1e-6, 1e9
LATEST_SECOND = 1e11
"""Times lie within this of zero. Epoch seconds do until the year 5138; epoch milliseconds do not."""
FIRST_TEXT_CODE = 2**52


@dataclass(frozen=True, slots=True)
class Sensor:
    """A measured quantity. `period` is the usual number of seconds between its samples.

    A `level` is an ordinary reading. `held` is reported only on change, so its last value stands, and `state`
    is text or codes, held likewise; neither needs a period. An `angle` is in degrees, or in radians if its unit
    is "rad". A `counter` is a total, which may reset. `states` lists those that a state sensor has shown.
    """

    period: float | None = None
    unit: str | None = None
    kind: Kind = "level"
    states: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"kind must be one of {', '.join(KINDS)}, not {self.kind!r}")
        if not isinstance(self.unit, str | None):
            raise InputError(f"unit must be text, not {self.unit!r}")
        if self.period is not None:
            object.__setattr__(self, "period", check_seconds("period", self.period))
        elif not self.held:
            raise InputError(
                f"a sensor of kind {self.kind!r} needs a period: the seconds between its samples"
            )
        object.__setattr__(self, "states", tuple(dict.fromkeys(map(state_name, self.states))))
        if self.states and self.kind != "state":
            raise InputError(f"only a sensor of kind 'state' has states, and this is a {self.kind!r}")
        if len(self.states) > MAX_STATES:
            raise LimitError(f"a sensor has at most {MAX_STATES} states")

    @property
    def held(self) -> bool:
        """Whether its last value stands until the next."""
        return self.kind in ("held", "state")

    @property
    def full_turn(self) -> float:
        return math.tau if (self.unit or "").lower().startswith("rad") else 360.0

    def decode(self, values: Floats) -> list[float | str]:
        """Values as they were sent: the codes of text are text again."""
        texts = {code: state for state in self.states if (code := state_code(state)) >= FIRST_TEXT_CODE}
        return [texts.get(value, value) for value in values.tolist()]


def state_name(value: object) -> str:
    """One spelling for 1, 1.0, "1" and True."""
    try:
        return repr(float(value) + 0.0).removesuffix(".0")  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        return str(value).strip()[:MAX_STATE_LENGTH]


def state_code(name: str) -> float:
    """A number stands for itself. The code of text depends on the text alone, so it is the same in any model."""
    try:
        return float(name or "nan")
    except ValueError:
        digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=6).digest()
        return float(FIRST_TEXT_CODE + int.from_bytes(digest))


def check_seconds(what: str, seconds: object) -> float:
    if not isinstance(seconds, Real) or not MIN_SECONDS <= float(seconds) <= MAX_SECONDS:
        raise InputError(f"{what} must be from {MIN_SECONDS:g} to {MAX_SECONDS:g} seconds, not {seconds!r}")
    return float(seconds)
