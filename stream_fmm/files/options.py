"""What the user may say about a file that the file does not say itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stream_fmm.column_names import find
from stream_fmm.errors import InputError
from stream_fmm.files.notes import listing


class FileError(InputError):
    """A file cannot be read as it is. The message names the cause, and the flag that settles it."""


@dataclass(frozen=True, slots=True)
class Options:
    """One field for each flag of the same name. Whatever is left out is inferred."""

    time_column: str | None = None
    stream_column: Sequence[str] = ()
    sensor_column: str | None = None
    value_column: Sequence[str] = ()
    label_column: str | None = None
    ignore: Sequence[str] = ()
    stream: str | None = None
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    encoding: str | None = None
    keep_first: bool = False
    period: Mapping[str, float] = field(default_factory=dict)
    kind: Mapping[str, str] = field(default_factory=dict)
    rate: float | None = None
    sheet: str | None = None


def require(name: str, among: Sequence[str], flag: str) -> str:
    """The column, sensor or sheet that a flag names."""
    if (found := find(name, among)) is None:
        raise FileError(f"{flag} names {name!r}, but the file has {listing(list(among), 30)}")
    return found
