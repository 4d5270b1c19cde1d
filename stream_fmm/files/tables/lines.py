"""InfluxDB line protocol, as a long table of stream, sensor, time and value."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from stream_fmm.files import names
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import Piece, Table
from stream_fmm.files.tables.text import blocks

if TYPE_CHECKING:
    from stream_fmm.lineprotocol import Mapping, Scan

_LINE = re.compile(r'(?:\\.|[^ \\])+ +(?:\\.|[^ ,=\\])+=[-+.\d"tTfF].*')
_STREAM_TAGS = [name for name in names.STREAM_ID if name == "stream" or name.endswith("id")]


def is_line_protocol(start: str) -> bool:
    lines = [line.strip() for line in start.split("\n", 200)[:200]]
    lines = [line for line in lines if line and not line.startswith("#")]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in lines) > len(lines) and "=" in "".join(lines[:5])


def open_line_protocol(path: Path, start: str, options: Options) -> Table:
    """Here `--stream-column` names a tag, and `--sensor-column` a tag or a template."""
    from stream_fmm.lineprotocol import kernels, scan  # Only this format needs the compiler.
    from stream_fmm.lineprotocol.mapping import name_channels

    mapping = _mapping(scan(start.encode()), options)

    def load(block: bytes, first_line: int, notes: Notes) -> pl.DataFrame:
        found = scan(block, first_line, max_series=len(block))
        channels, numbers = name_channels(found, mapping, len(block))
        for (reason, count), message in zip(
            found.problems.reasons.items(), found.problems.messages, strict=True
        ):
            notes.leave_out(f"line protocol, {reason.replace('_', ' ')}", count, message)
        named = numbers >= 0
        frame = pl.DataFrame(channels, {"stream": pl.String, "sensor": pl.String}, orient="row")[
            numbers[named]
        ]
        times = pl.Series(found.timestamps[named]).replace(kernels.NO_TIMESTAMP, None)
        return frame.with_columns(time=times, value=found.values[named])

    def pieces() -> Iterator[Piece]:
        first_line = 1
        for block, done in blocks(path, options.encoding):
            yield Piece(partial(load, block, first_line), done)
            first_line += block.count(b"\n")

    return Table(
        f"line protocol; streams are named by the tag {mapping.stream_tag!r}, or else by all tags "
        f"(--stream-column), and sensors by {mapping.sensor} (--sensor-column)",
        pieces,
        first_row=None,
    )


def _mapping(found: Scan, options: Options) -> Mapping:
    from stream_fmm.lineprotocol import Mapping

    tags = sorted({tag for series in found.series if series for tag, _ in series.tags})
    if len(options.stream_column) > 1:
        raise FileError("give --stream-column once: one tag names the streams of line protocol, or all do")
    chosen = [names.require(tag, tags, "--stream-column") for tag in options.stream_column]
    stream_tag = [*chosen, *names.matching(tags, _STREAM_TAGS), "stream"][0]
    if sensor := options.sensor_column:
        return Mapping(stream_tag, sensor if "{" in sensor else f"{{{sensor}}}")
    mapping = Mapping(stream_tag)
    measurements: dict[tuple[str, int], str] = {}
    for number, field in set(zip(found.series_numbers.tolist(), found.field_numbers.tolist(), strict=True)):
        series = found.series[number]
        if (
            measurements.setdefault((mapping.stream_name(series), field), series.measurement)
            != series.measurement
        ):
            return Mapping(stream_tag, "{measurement}.{field}")
    return mapping
