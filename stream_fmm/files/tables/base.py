"""What every format offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from stream_fmm.files.notes import Notes

HEAD_ROWS = 5_000
TOO_LONG = "more cells than the header"
"""Stands in every cell of such a row: they may have shifted, so none is trusted."""


class Piece(NamedTuple):
    """Some rows, parsed only by `load`, which any thread may call. `done` is a share of the file."""

    load: Callable[[Notes], pl.DataFrame]
    done: float


@dataclass(slots=True)
class Table:
    """`head` holds the first rows, to infer from. `first_row` numbers the first, if the file shows rows."""

    description: str
    pieces: Callable[[], Iterator[Piece]]
    first_row: int | None = 1
    units: dict[str, str] = field(default_factory=dict)
    head: pl.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        self.head = next((frame.head(HEAD_ROWS) for frame in self.frames() if frame.height), pl.DataFrame())

    def frames(self) -> Iterator[pl.DataFrame]:
        return (piece.load(Notes()) for piece in self.pieces())
