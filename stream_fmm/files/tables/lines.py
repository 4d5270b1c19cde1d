"""InfluxDB line protocol, as a long table whose streams and sensors are named as a server names them."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options, require
from stream_fmm.files.tables.base import HEAD_ROWS, Pieces, Table
from stream_fmm.files.tables.text import blocks

_LINE = re.compile(r'(?:\\.|[^ \\])+ +(?:\\.|[^ ,=\\])+=[-+.\d"tTfF].*')


def is_line_protocol(start: str) -> bool:
    lines = [line.strip() for line in start.split("\n", 200)[:200]]
    lines = [line for line in lines if line and not line.startswith("#")]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in lines) > len(lines) and "=" in "".join(lines[:5])


def open_line_protocol(path: Path, start: str, options: Options) -> Table:
    """Here `--stream-column` names a tag, and `--sensor-column` a tag or a template."""
    from stream_fmm.lineprotocol import (
        Aliases,
        Mapping,
        kernels,
        scan,
    )  # Only this format needs the compiler.
    from stream_fmm.lineprotocol.mapping import name_channels

    if len(options.stream_column) > 1:
        raise FileError("give --stream-column once: one tag names the streams of line protocol, or all do")
    tags = sorted({tag for series in scan(start.encode()).series if series for tag, _ in series.tags})
    tag = next((require(tag, tags, "--stream-column") for tag in options.stream_column), "stream")
    sensor = options.sensor_column
    mapping = Mapping(tag, sensor if not sensor or "{" in sensor else f"{{{sensor}}}")
    aliases: Aliases = {}

    def pieces(notes: Notes, floats: Collection[str]) -> Pieces:
        first_line = 1
        for block, done in blocks(path, options.encoding):
            found = scan(block, first_line, max_series=len(block))
            first_line += block.count(b"\n")
            channels, numbers = name_channels(found, mapping, len(block), aliases)
            for (reason, count), message in zip(
                found.problems.reasons.items(), found.problems.messages, strict=True
            ):
                notes.leave_out(f"line protocol, {reason.replace('_', ' ')}", count, message)
            named, values = numbers >= 0, pl.Series(found.values)
            if found.texts:
                values = pl.Series([*found.texts, None], dtype=pl.String)[found.text_numbers].fill_null(
                    values.cast(str)
                )
            frame = pl.DataFrame(channels, {"stream": pl.String, "sensor": pl.String}, orient="row")[
                numbers[named]
            ]
            times = pl.Series(found.timestamps[named]).replace(kernels.NO_TIMESTAMP, None)
            yield frame.with_columns(time=times, value=values.filter(named)), done

    description = (
        f"line protocol; streams are named by the tag {tag!r}, or else by all tags (--stream-column), and "
        f"sensors by {mapping.sensor or 'measurement and field'} (--sensor-column)"
    )
    head = next((frame.head(HEAD_ROWS) for frame, _ in pieces(Notes(), ()) if frame.height), pl.DataFrame())
    return Table(description, head, pieces, None, aliases=aliases)
