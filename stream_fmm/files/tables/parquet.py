"""Parquet files, whose columns keep their types."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from stream_fmm.files.notes import Notes
from stream_fmm.files.tables.base import Piece, Table

PIECE_CELLS = 4_000_000


def open_parquet(path: Path) -> Table:
    rows = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    schema, total = rows.collect_schema(), rows.select(pl.len()).collect().item()
    rows = rows.select(pl.nth(index).alias(name or "index") for index, name in enumerate(schema))
    rows = rows.cast({pl.Categorical: pl.String, pl.Enum: pl.String, pl.Time: pl.String, pl.Date: pl.String})
    size = max(1, PIECE_CELLS // max(1, len(schema)))

    def load(start: int, _: Notes) -> pl.DataFrame:
        return rows.slice(start, size).collect()

    def pieces() -> Iterator[Piece]:
        return (
            Piece(partial(load, start), min(1, (start + size) / total)) for start in range(0, total, size)
        )

    return Table("Parquet", pieces)
