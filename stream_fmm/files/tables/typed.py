"""Parquet files and workbooks, whose cells have types."""

import logging
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import polars as pl

from stream_fmm import column_names as names
from stream_fmm.files.notes import Notes, listing, shorten
from stream_fmm.files.options import FileError, require
from stream_fmm.files.tables.base import HEAD_ROWS, MAX_CELLS, Pieces, Table, quoted_if_a_pattern
from stream_fmm.files.tables.header import SEARCHED_ROWS, find_header, timed

PIECE_CELLS = 4_000_000
_MAX_UNPACKED_BYTES = 1 << 30


def open_parquet(path: Path) -> Table:
    rows = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    schema = rows.collect_schema()
    odd = [name for name, kind in schema.items() if kind.is_nested() or kind == pl.Binary]
    plain = {
        index: quoted_if_a_pattern(name) or "index" for index, name in enumerate(schema) if name not in odd
    }
    rows = rows.select(pl.nth(index).alias(name) for index, name in plain.items())
    rows = rows.cast(dict.fromkeys([pl.Categorical, pl.Enum, pl.Time, pl.Date, pl.Null], pl.String))
    return table_of("Parquet" + f"; not used: {listing(odd)}" * bool(odd), rows)


def table_of(description: str, rows: pl.LazyFrame) -> Table:
    total, size = rows.select(pl.len()).collect().item(), PIECE_CELLS // (1 + len(rows.collect_schema())) + 1

    def pieces(notes: Notes, floats: Collection[str]) -> Pieces:
        for start in range(0, total, size):
            yield rows.slice(start, size).collect(), min(1, (start + size) / total)

    return Table(description, rows.head(HEAD_ROWS).collect(), pieces)


def open_workbook(path: Path, wanted: str | None, labels: bool) -> Table:
    """Of several sheets, take the longest table that names a time. That of labels names a start."""
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It remarks on every empty column.
    try:
        _check_size(path)
        book, found = fastexcel.read_excel(path.read_bytes()), {}
        for name in [require(wanted, book.sheet_names, "--sheet")] if wanted else book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=SEARCHED_ROWS, dtypes="string")
            rows = [[names.clean(cell or "") for cell in row] for row in sheet.to_polars().iter_rows()]
            if header := find_header(rows):
                fits = bool(names.matching(header.names, names.START)) == labels
                found[name] = (fits, timed(header.names), sheet.total_height), header, rows[: header.above]
        if not found:
            raise FileError("no sheet of the workbook holds a table")
        name = max(found, key=lambda name: found[name][0])
        _, header, above = found[name]
        frame = book.load_sheet(
            name, header_row=None, skip_rows=header.data, schema_sample_rows=None
        ).to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FileError(
            f"it is no workbook that can be read ({shorten(error)}): unpack it, or save it as CSV"
        ) from error
    columns = [_as_shown(cells).alias(own) for cells, own in zip(frame, header.columns(), strict=False)]
    others = [other for other in found if other != name]
    description = f"the sheet {name!r}" + f", not {listing(others)} (--sheet)" * bool(others)
    table = table_of(f"{description}{header}", pl.LazyFrame(columns))
    table.first_row, table.preamble = header.data + 1, [" ".join(row) for row in above]
    return table


def _as_shown(cells: pl.Series) -> pl.Series:
    """A workbook keeps a date alone, and a time of day alone, as a moment."""
    if cells.dtype == pl.Datetime and (cells.dt.year() < 1905).all():
        return cells.dt.to_string("%H:%M:%S%.f")
    if cells.dtype == pl.Datetime and (cells == cells.dt.truncate("1d")).all():
        return cells.dt.to_string("%Y-%m-%d")
    return cells.cast(pl.String) if cells.dtype == pl.Null else cells


def _check_size(path: Path) -> None:
    """The reader holds every cell up to a sheet's last, however few are filled."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        large = sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES
        for part in () if large else archive.infolist():
            text = archive.read(part).upper()
            columns = set(re.findall(rb"""\sR=["']([A-Z]{1,9})\d""", text))
            rows = max(map(int, re.findall(rb"""\sR=["'][A-Z]*(\d{1,12})""", text)), default=0)
            widths = (sum(26**n * (letter - 64) for n, letter in enumerate(own[::-1])) for own in columns)
            large |= rows * max(widths, default=0) > MAX_CELLS // 4
    if large:
        raise FileError(
            f"the workbook is past {MAX_CELLS // 4:,} cells a sheet, or 1 GiB unpacked: save it as CSV"
        )
