"""A text file as blocks of whole lines in UTF-8."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from service.files.options import FileError

BLOCK_BYTES = 8 << 20
LONGEST_LINE = 1 << 20
NOT_TEXT = "it is not {} text: pass its encoding, such as --encoding cp1252 or --encoding utf-16"
_START_CHARACTERS = 1 << 18


def read_start(path: Path, encoding: str | None) -> str:
    """The first whole lines of the file."""
    with _open(path, encoding) as file:
        return file.read(_START_CHARACTERS) + file.readline(LONGEST_LINE)


def blocks(path: Path, encoding: str | None, skip_lines: int = 0) -> Iterator[tuple[bytes, float]]:
    """Each block, with the share of the file read so far. The first is small, for a quick look."""
    total, size = path.stat().st_size, min(BLOCK_BYTES, LONGEST_LINE)
    with _open(path, encoding) as file:
        for _ in range(skip_lines):
            file.readline()
        while text := file.read(size):
            rest = file.readline(LONGEST_LINE)
            if len(rest) == LONGEST_LINE:
                raise FileError(f"a line is longer than {LONGEST_LINE:,} characters")
            yield (text + rest).encode(), file.buffer.tell() / total
            size = BLOCK_BYTES


@contextmanager
def _open(path: Path, encoding: str | None) -> Iterator[TextIO]:
    with path.open("rb") as raw:
        marked = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        name = encoding or ("utf-16" if marked else "utf-8")
        try:
            file = io.TextIOWrapper(raw, "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name)
        except LookupError:
            raise FileError(f"--encoding {name} is not a known encoding") from None
        try:
            yield file
        except UnicodeError:
            raise FileError(NOT_TEXT.format(name)) from None
        finally:
            file.close()
