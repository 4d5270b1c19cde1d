"""What every format offers."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import polars as pl

from stream_fmm.files.notes import Notes

HEAD_ROWS = 5_000
MAX_COLUMNS = 4_096
MAX_CELLS = 100_000_000
"""Of a workbook or JSON, which are held whole."""
TOO_LONG = "more cells than the header"
"""Stands in every cell of such a row: they may have shifted, so none is trusted."""

type Pieces = Iterator[tuple[pl.DataFrame, float]]
"""Some rows, and the share of the file that is done with them."""


@dataclass(slots=True)
class Table:
    """`head` has every column, and rows to infer from. `pieces` may parse the named columns as floats.

    `first_row` numbers the first row, if the file shows rows. `preamble` has the lines above the header.
    """

    description: str
    head: pl.DataFrame
    pieces: Callable[[Notes, Collection[str]], Pieces]
    first_row: int | None = 1
    preamble: list[str] = field(default_factory=list)
    aliases: dict[str, tuple[str, ...]] | None = None
    """Only line protocol has them."""

    def frames(self) -> Iterator[pl.DataFrame]:
        return (frame for frame, _ in self.pieces(Notes(), ()))


def quoted_if_a_pattern(name: str) -> str:
    """polars would take `*` or `^a$` as a pattern of names."""
    return re.sub(r"(?s)^(\*|\^.*\$)$", r"'\g<0>'", name)
