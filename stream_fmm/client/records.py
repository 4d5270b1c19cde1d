"""Lists in replies, which can also be had as frames."""

from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

from stream_fmm import frames


class _Framed[Record: Mapping[str, Any]](Iterable[Record]):
    """In a frame, times are datetimes in `zone`, or epoch seconds if that is None."""

    def to_pandas(self, zone: str | None = "UTC") -> Any:
        kind = f"datetime64[us, {zone}]" if zone else float
        return frames.to_frame(self, import_module("pandas").Series(dtype=kind).to_frame())

    def to_polars(self, zone: str | None = "UTC") -> Any:
        polars = import_module("polars")
        return frames.to_frame(
            self, polars.DataFrame(schema={"t": polars.Datetime("us", zone) if zone else float})
        )


class Records[Record: Mapping[str, Any]](list[Record], _Framed[Record]):
    """A whole list."""


class Pages[Record: Mapping[str, Any]](Iterator[Record], _Framed[Record]):
    """A list that fetches its pages as it is read, once."""

    def __init__(self, records: Iterator[Record]) -> None:
        self._records = records

    def __next__(self) -> Record:
        return next(self._records)
