"""Column names, as files use them."""

from collections.abc import Sequence

from stream_fmm.column_names import *  # noqa: F403
from stream_fmm.column_names import find
from stream_fmm.files.notes import listing
from stream_fmm.files.options import FileError


def require(name: str, columns: Sequence[str], flag: str) -> str:
    if (found := find(name, columns)) is None:
        raise FileError(f"{flag} names {name!r}, but the file has {listing(list(columns), 30)}")
    return found
