"""The rows of a file, whatever its format, in pieces of bounded size."""

from pathlib import Path

from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import Table
from stream_fmm.files.tables.delimited import open_delimited
from stream_fmm.files.tables.lines import is_line_protocol, open_line_protocol
from stream_fmm.files.tables.parquet import open_parquet
from stream_fmm.files.tables.text import read_start

__all__ = ["Table", "open_table"]


def open_table(path: Path, options: Options) -> Table:
    """Open Parquet, line protocol or delimited text, going by the content and not the name."""
    if path.exists() and not path.is_file():
        raise FileError("it is not a regular file: give one CSV, Parquet or line-protocol file")
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return open_parquet(path)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise FileError("it is a spreadsheet or an archive: save it as CSV, or unpack it")
    start = read_start(path, options.encoding)
    if not start.strip():
        raise FileError("the file is empty")
    return (
        open_line_protocol(path, start, options)
        if is_line_protocol(start)
        else open_delimited(path, start, options)
    )
