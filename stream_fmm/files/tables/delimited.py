"""CSV and its kin. Every cell is read as text, so that a bad one can be counted and quoted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import TOO_LONG, Piece, Table
from stream_fmm.files.tables.header import SEPARATORS, Header, find_header
from stream_fmm.files.tables.text import blocks, decode

_SURPLUS = "\0surplus"
_UNPAIRED = 'a quote (") is not closed, or has text after it: put such a cell in quotes, and double its own'


def open_delimited(path: Path, start: str, options: Options) -> Table:
    header = find_header(start)

    def pieces() -> Iterator[Piece]:
        held = b""  # A block that ends inside quotes waits for the next.
        for block, done in blocks(path, options.encoding, header.last_line):
            block = held + block
            if not _has_quoted_cells(block, header.separator) or block.count(b'"') % 2 == 0:
                held = b""
                yield Piece(partial(_parse, block, header), done)
            elif held:
                raise FileError(_UNPAIRED)
            else:
                held = block
        if held:
            raise FileError(_UNPAIRED)

    description = f"text separated by {SEPARATORS[header.separator]}"
    if header.line > 1:
        description += f"; the header is row {header.line}, and the rows above it are not data"
    if header.units:
        description += f"; row {header.last_line} gives the units"
    table = Table(description, pieces, header.last_line + 1, header.units)
    if table.head.height and 2 * (table.head[:, 0] == TOO_LONG).sum() > table.head.height:
        raise FileError(
            f"most rows have {TOO_LONG} in row {header.line}: name every column, and put quotes round any "
            "cell that holds the separator, such as a number with a decimal comma"
        )
    return table


def _has_quoted_cells(block: bytes, separator: str) -> bool:
    """Without one, a quote is only an inch mark."""
    openings = (b'\n"', f'{separator}"'.encode(), f'{separator} "'.encode())
    return b'"' in block and (block.startswith(b'"') or any(opening in block for opening in openings))


def _parse(block: bytes, header: Header, notes: Notes) -> pl.DataFrame:
    if quoted := _has_quoted_cells(block, header.separator):
        block = block.replace(f'{header.separator} "'.encode(), f'{header.separator}"'.encode())
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=header.separator,
            quote_char='"' if quoted else None,
            schema=dict.fromkeys([*header.columns, _SURPLUS], pl.String),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
    except pl.exceptions.ComputeError as error:
        decode(block)  # The other possible cause has its own message.
        raise FileError(_UNPAIRED) from error
    if quoted:
        joined = block.count(b"\n") + (not block.endswith(b"\n")) - frame.height
        notes.leave_out("lines that continue a quoted cell, and so are not rows", joined)
    surplus = frame.drop_in_place(_SURPLUS)
    if surplus.null_count() < frame.height:
        too_long = surplus.str.contains(r"\w").fill_null(False)
        frame = frame.select(pl.when(~too_long).then(pl.all()).otherwise(pl.lit(TOO_LONG)))
    return frame
