"""What front ends and owners must agree on: where a model lives, and what they send each other."""

from hashlib import sha256
from importlib.metadata import version
from typing import Any, NamedTuple

from service.messages.commands import Command, Retry
from service.settings import Settings
from service.settings.plant import AlarmSettings
from service.settings.runtime import RuntimeSettings

Request = tuple[Command[Any], Retry | None]

_OWNER_SETTINGS = {*RuntimeSettings.model_fields, *AlarmSettings.model_fields, "owners"}


class Heartbeat(NamedTuple):
    """An owner's sign of life."""

    epoch: int
    clock: float
    can_write: bool


class Ticket(NamedTuple):
    """Admits requests to one owner until a time on that owner's own clock, so clocks need not agree."""

    epoch: int
    expires: float


def slot_of(model: str, pool_size: int) -> int:
    return int.from_bytes(sha256(model.encode(errors="surrogatepass")).digest()[:8]) % pool_size


def profile(settings: Settings) -> dict[str, Any]:
    """The release, and the settings that owners act on, by the names that an operator knows."""
    shared = settings.model_dump(include=_OWNER_SETTINGS)
    return {"release": version("stream-fmm")} | {
        f"STREAM_FMM_{name.upper()}": value for name, value in shared.items()
    }
