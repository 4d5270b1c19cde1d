"""The rows of a file, whatever its format, in pieces of bounded size."""

import re
from pathlib import Path

from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import Table
from stream_fmm.files.tables.delimited import open_delimited
from stream_fmm.files.tables.lines import is_line_protocol, open_line_protocol
from stream_fmm.files.tables.records import open_json
from stream_fmm.files.tables.text import read_start
from stream_fmm.files.tables.typed import open_parquet, open_workbook

__all__ = ["Table", "open_table"]


def open_table(path: Path, options: Options, notes: Notes, labels: bool = False) -> Table:
    """Go by the content and not the name. A file of `labels` may hold other things too."""
    if path.exists() and not path.is_file():
        raise FileError("it is not a regular file: give one CSV, Excel, JSON, Parquet or line-protocol file")
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return open_parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return open_workbook(path, None if labels else options.sheet, labels)
    if magic.startswith(b"\x1f\x8b"):
        raise FileError("it is an archive: unpack it")
    start = read_start(path, options.encoding)
    if not start.strip():
        raise FileError("the file is empty")
    if re.search(r'(?m)^[ \t\[]*\{\s*"', start[:4096]):
        return open_json(path, options, notes, labels)
    return (open_line_protocol if is_line_protocol(start) else open_delimited)(path, start, options)
