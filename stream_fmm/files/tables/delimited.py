"""CSV and its kin. Cells are read as text, so that a bad one can be counted and quoted."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from stream_fmm.column_names import clean
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import HEAD_ROWS, MAX_COLUMNS, TOO_LONG, Pieces, Table
from stream_fmm.files.tables.header import SEARCHED_ROWS, Header, find_header, is_data, names_a_time, timed
from stream_fmm.files.tables.text import blocks, decode

# From the rarest in text to the commonest, since commas also mark decimals.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_MOST_HEADERS = 200
_SURPLUS = "\0surplus"
_UNPAIRED = 'a quote (") is not closed, or has text after it: put such a cell in quotes, and double its own'


def open_delimited(path: Path, start: str, options: Options) -> Table:
    lines = start.replace("\0", "").split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS]
    separator, header = _dialect(lines)

    def tables() -> Iterator[tuple[bytes, list[str], float]]:
        """A later row that repeats the name of the time is a header too, and may have other columns."""
        columns, mark = header.columns(), max(header.names, key=names_a_time, default="")
        for block, done in _whole_rows(blocks(path, options.encoding, header.data), separator):
            taken = 0
            for begin, row in _headers(block, mark, separator):
                if (later := header.columns(row)) != columns:
                    yield block[taken:begin], columns, done
                    taken, columns = begin, later
            yield block[taken:], columns, done

    heads: dict[tuple[str, ...], pl.DataFrame] = {}
    for block, columns, _ in tables():
        if block.strip() and tuple(columns) not in heads:
            heads[tuple(columns)] = _parse(block, columns, separator, (), Notes())[bool(heads) : HEAD_ROWS]
            if len(heads) > _MOST_HEADERS or len(set().union(*heads)) > MAX_COLUMNS:
                raise FileError("it holds too many different tables: save each kind in its own file")
    head = pl.concat(heads.values(), how="diagonal") if heads else pl.DataFrame()
    if head.height and 2 * (head[:, 0] == TOO_LONG).sum() > head.height:
        raise FileError(
            f"most rows have {TOO_LONG} in row {header.above + 1}: name every column, and put quotes round any "
            "cell that holds the separator, such as a number with a decimal comma"
        )

    def pieces(notes: Notes, floats: Collection[str]) -> Pieces:
        for block, columns, done in tables():
            if block:
                frame = _parse(block, columns, separator, floats, notes)
                floats = floats if pl.Float64 in frame.dtypes or done < 0.1 else ()
                absent = [pl.lit(None, pl.String).alias(name) for name in head.columns if name not in columns]
                yield frame.with_columns(absent).select(head.columns), done

    description = f"text separated by {_SEPARATORS[separator]}{header}"
    description += f"; {len(heads)} kinds of table, joined by their columns' names" * (len(heads) > 1)
    return Table(description, head, pieces, header.data + 1, lines[: header.above])


def _dialect(lines: list[str]) -> tuple[str, Header]:
    found: dict[str, Header] = {}
    for separator in [own for own in _SEPARATORS if own == "," or any(own in line for line in lines[-30:])]:
        if separator != " " or all(header.width < 2 for header in found.values()):
            rows = [[] if line.lstrip('"').startswith("sep=") else _cells(line, separator) for line in lines]
            found |= {separator: header} if (header := find_header(rows)) else {}
    if not found:
        raise FileError(
            "no table was found: the file needs rows such as `time,flow,pressure` and `0,8.1,3.2`"
        )
    return max(found.items(), key=lambda item: (item[1].width > 1, timed(item[1].names), bool(item[1].names)))


def _cells(line: str, separator: str) -> list[str]:
    try:
        line = line.strip() if separator == " " else line.rstrip("\r")
        return list(map(clean, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
    except csv.Error:
        return []


def _headers(block: bytes, mark: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Where each header that has the cell `mark` begins, and its cells."""
    end = 0
    while mark and end >= 0 and (found := block.find(mark.encode(), end)) >= 0:
        begin, end = block.rfind(b"\n", 0, found) + 1, block.find(b"\n", found + 1)
        line = block[begin : end if end >= 0 else None]
        if not re.search(rb"\d[.:]\d\d|\d{5}", line):  # Most rows of data are told at a glance.
            row = _cells(decode(line), separator)
            if mark in row and len(row) > 1 and not is_data(row):
                yield begin, row


def _whole_rows(found: Iterator[tuple[bytes, float]], separator: str) -> Iterator[tuple[bytes, float]]:
    """A block that ends inside quotes waits for the next."""
    held = b""
    for block, done in found:
        block = held + block
        if not _has_quoted_cells(block, separator) or block.count(b'"') % 2 == 0:
            held = b""
            yield block, done
        elif held:
            break
        else:
            held = block
    if held:
        raise FileError(_UNPAIRED)


def _has_quoted_cells(block: bytes, separator: str) -> bool:
    """Without one, a quote is only an inch mark."""
    openings = (b'\n"', f'{separator}"'.encode(), f'{separator} "'.encode())
    return b'"' in block and (block.startswith(b'"') or any(opening in block for opening in openings))


def _parse(
    block: bytes, columns: list[str], separator: str, floats: Collection[str], notes: Notes
) -> pl.DataFrame:
    if separator == " ":
        block = re.sub(rb"(?m)^ +|(?<= ) +", b"", block)
    if quoted := _has_quoted_cells(block, separator):
        block = block.replace(f'{separator} "'.encode(), f'{separator}"'.encode())

    def read(floats: Collection[str]) -> pl.DataFrame:
        return pl.read_csv(
            b"\n" + block if block.startswith((b"x", b"(")) else block,  # Or it may be taken as compressed.
            skip_lines=block.startswith((b"x", b"(")),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            schema={name: pl.Float64 if name in floats else pl.String for name in [*columns, _SURPLUS]},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )

    with suppress(pl.exceptions.ComputeError):
        if floats and not quoted and not (frame := read(floats))[_SURPLUS].count():
            return frame.drop(_SURPLUS)
    try:
        frame = read(())
    except pl.exceptions.ComputeError as error:
        decode(block)  # The other possible cause has its own message.
        raise FileError(_UNPAIRED) from error
    if quoted or b" " + separator.encode() in block:
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
    if quoted:
        joined = block.count(b"\n") + (not block.endswith(b"\n")) - frame.height
        notes.leave_out("lines that continue a quoted cell, and so are not rows", joined)
    if (surplus := frame.drop_in_place(_SURPLUS)).count():
        too_long = (surplus.str.contains(r"\w") & ~frame[:, 0].fill_null("").str.starts_with("#")).fill_null(
            False
        )
        frame = frame.select(pl.when(~too_long).then(pl.all()).otherwise(pl.lit(TOO_LONG)))
    return frame
