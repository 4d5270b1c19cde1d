"""Lists as CSV or Parquet files."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from pydantic_core import to_json

from service.messages.commands import Format as Format

MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}

_TYPES = {float: pl.Float64, int: pl.Int64, bool: pl.Boolean, str: pl.String}


def frame_of(records: Iterable[Mapping[str, Any]], columns: Mapping[str, type]) -> pl.DataFrame:
    """Each column is `float`, `int`, `bool` or `str`. In one of `str`, any other value becomes its JSON."""
    records = list(records)
    series = []
    for name, kind in columns.items():
        cells = [record.get(name) for record in records]
        if kind is str:
            cells = [c if c is None or isinstance(c, str) else to_json(c).decode() for c in cells]
        series.append(pl.Series(name, cells, _TYPES[kind]))
    return pl.DataFrame(series)


def encode(frame: pl.DataFrame, format: Format) -> bytes:
    """In CSV, an apostrophe goes before text that a spreadsheet would take for a formula."""
    file = io.BytesIO()
    if format == "parquet":
        frame.write_parquet(file)
    else:
        text = pl.col(pl.String).str.replace(r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])", "'${1}")  # noqa: RUF001
        frame.with_columns(text).write_csv(file, quote_style="non_numeric")
    return file.getvalue()
