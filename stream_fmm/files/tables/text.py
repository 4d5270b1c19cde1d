"""A text file as blocks of whole lines in UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from stream_fmm.files.options import FileError

BLOCK_BYTES = 8 << 20
LONGEST_LINE = 1 << 20
_START_BYTES = 1 << 18
_OLD_MAC_ENDING = re.compile(rb"\r[^\n]")


def read_start(path: Path, encoding: str | None) -> str:
    """The first whole lines of the file."""
    block, _ = next(blocks(path, encoding, longest=1 << 28), (b"", 0))  # JSON may be one long line.
    return decode(block)[: _START_BYTES + LONGEST_LINE].replace("\r\n", "\n")


def blocks(
    path: Path, encoding: str | None, skip_lines: int = 0, longest: int = LONGEST_LINE
) -> Iterator[tuple[bytes, float]]:
    """Each block, with the share of the file read so far. The first is small, for a quick look."""
    total, size = path.stat().st_size, min(BLOCK_BYTES, _START_BYTES)
    with path.open("rb", buffering=_START_BYTES) as raw:
        start = raw.peek()  # type: ignore[attr-defined]
        name = _codec(encoding or ("utf-16" if start[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8"))
        # Decoding takes half as long as parsing, so text that polars can take as it is goes straight through.
        as_it_is = name == "utf-8" and not _OLD_MAC_ENDING.search(start)
        file: IO[Any] = raw if as_it_is else io.TextIOWrapper(raw, name)
        with file:
            try:
                for _ in range(skip_lines):
                    file.readline()
                while text := file.read(size):
                    if len(rest := file.readline(longest)) == longest:
                        raise FileError(f"a line is longer than {longest:,} characters")
                    block = text + rest
                    block = block.encode() if isinstance(block, str) else block
                    yield block.removeprefix(codecs.BOM_UTF8), raw.tell() / total
                    size = BLOCK_BYTES
            except UnicodeError:
                raise _not_text(name) from None


def decode(block: bytes) -> str:
    try:
        return block.decode()
    except UnicodeError:
        raise _not_text("utf-8") from None


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError:
        raise FileError(f"--encoding {encoding} is not a known encoding") from None


def _not_text(name: str) -> FileError:
    return FileError(f"it is not {name} text: pass its encoding, such as --encoding cp1252")
