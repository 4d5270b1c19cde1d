"""A piece of a table as arrays of numbers. Whatever cannot become a sample is counted with its reason."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_fmm.arrays import Floats, Ints
from stream_fmm.files import names
from stream_fmm.files.cells.numbers import to_numbers
from stream_fmm.files.cells.times import TimeFormat, joined
from stream_fmm.files.cells.words import number_rows
from stream_fmm.files.layout import Layout
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import TOO_LONG, Piece

_LATEST_TIME = 1e12
_MARKER = re.compile(r"\$RT_\w+\$")  # WinCC logs its own stops and restarts as if they were tags.
_BAD_QUALITY = r"(?i)^\s*(bad|invalid)"


class Source(NamedTuple):
    """What a row says about where it came from. Each part is empty if the file has no such column."""

    stream: str
    sensor: str
    unit: str


@dataclass(slots=True)
class Converted:
    """The usable rows of a piece. Their numbers index the piece's own `sources` and `labels`."""

    source_numbers: Ints
    sources: list[Source]
    label_numbers: Ints
    labels: list[str]
    times: Floats
    values: list[Floats]
    notes: Notes
    height: int
    done: float


class Converter:
    """Holds no state between pieces, so that several can be converted at once."""

    def __init__(self, layout: Layout, time: TimeFormat, options: Options) -> None:
        self._layout, self._time = layout, time
        self._ignored = {names.fold(name) for name in options.ignore}
        try:
            codes = [float(text.replace(",", ".")) for text in options.missing if text.lower() != "none"]
        except ValueError:
            raise FileError("--missing takes a number, or none; text is never taken as a reading") from None
        self._missing = np.array(codes, np.float32)  # Single precision also matches columns stored in it.

    def convert(self, piece: Piece) -> Converted:
        layout, notes = self._layout, Notes()
        frame = piece.load(notes)
        times, keep = self._times(frame, notes)
        source_numbers, sources = self._sources(frame)
        keep = self._screen_sources(frame, source_numbers, sources, keep, notes)
        if layout.quality:
            keep = _screen_quality(frame[layout.quality].cast(pl.String), keep, notes)
        values = self._values(frame, keep, notes)
        label_numbers, labels = number_rows([frame[layout.label]] if layout.label else [], frame.height)
        rows = slice(None) if keep.all() else keep.to_numpy()
        return Converted(
            source_numbers=source_numbers[rows],
            sources=sources,
            label_numbers=label_numbers[rows],
            labels=["".join(cells) for cells in labels],
            times=times[rows],
            values=[column[rows] for column in values],
            notes=notes,
            height=frame.height,
            done=piece.done,
        )

    def _times(self, frame: pl.DataFrame, notes: Notes) -> tuple[Floats, pl.Series]:
        clock = joined(frame, self._layout.time)
        times = self._time.to_seconds(clock)
        timed = (times.abs() < _LATEST_TIME).fill_null(False)
        if not timed.all():
            self._explain_untimed(frame, clock, ~timed, notes)
        if self._time.kind == "time of day" and (times.drop_nulls().diff() < -23 * 3600).any():
            raise FileError("the times of day pass midnight, so their order is not known: add a date column")
        return times.to_numpy(), timed

    def _explain_untimed(
        self, frame: pl.DataFrame, clock: pl.Series, untimed: pl.Series, notes: Notes
    ) -> None:
        rows = frame.filter(untimed).select(
            pl.selectors.exclude(pl.selectors.nested(), pl.Binary).cast(pl.String)
        )
        rows = rows.select(pl.all().str.strip_chars().fill_null(""))
        time = self._layout.time[0]
        for cells in rows.filter(pl.any_horizontal(pl.all() == time)).unique().iter_rows():
            if any(cell not in ("", name) for cell, name in zip(cells, rows.columns, strict=True)):
                raise FileError(
                    "a second table with other columns follows the first: save each in its own file"
                )
        unreadable = "rows with no readable time"
        if self._time.local and self._time.zone != "UTC":
            unreadable += f", or with one that clocks in {self._time.zone} skip or show twice"
        kinds = {
            "empty rows": (pl.all_horizontal(pl.all() == ""), None),
            f"rows with {TOO_LONG}": (pl.first() == TOO_LONG, None),
            "comments and repeated headers": (pl.first().str.starts_with("#") | (pl.col(time) == time), None),
            unreadable: (pl.first().is_not_null(), clock),
        }
        places = untimed.arg_true()
        for reason, (test, shown) in kinds.items():
            found = untimed & untimed.clone().scatter(places, rows.select(test).to_series())
            notes.leave_out_rows(reason, found, shown)
            untimed &= ~found

    def _sources(self, frame: pl.DataFrame) -> tuple[Ints, list[Source]]:
        layout = self._layout
        columns = [*layout.stream, *layout.sensor, *([layout.unit] if layout.unit else [])]
        numbers, rows = number_rows([frame[name] for name in columns], frame.height)
        sensor, unit = len(layout.stream), len(layout.stream) + len(layout.sensor)
        return numbers, [
            Source(
                ",".join(filter(None, row[:sensor])),
                ".".join(filter(None, row[sensor:unit])),
                "".join(row[unit:]),
            )
            for row in rows
        ]

    def _screen_sources(
        self, frame: pl.DataFrame, numbers: Ints, sources: list[Source], keep: pl.Series, notes: Notes
    ) -> pl.Series:
        layout = self._layout
        faults: dict[str, list[int]] = {}
        for number, (stream, sensor, _) in enumerate(sources):
            if layout.stream and not stream:
                faults.setdefault("rows with no stream", []).append(number)
            elif layout.sensor and not sensor:
                faults.setdefault("rows with no sensor", []).append(number)
            elif _MARKER.fullmatch(sensor):
                faults.setdefault("marker rows of the logger", []).append(number)
            elif self._ignored and names.fold(sensor) in self._ignored:
                faults.setdefault("rows of sensors given to --ignore", []).append(number)
        for reason, faulty in faults.items():
            rows = keep & pl.Series(np.isin(numbers, faulty))
            notes.leave_out_rows(reason, rows, frame[layout.sensor[-1]] if layout.sensor else None)
            keep &= ~rows
        return keep

    def _values(self, frame: pl.DataFrame, keep: pl.Series, notes: Notes) -> list[Floats]:
        """Each column's numbers, with NaN for none. An empty cell counts only if its whole row is empty."""
        columns, empty = [], keep
        for name in self._layout.values:
            cells = frame[name]
            values = to_numbers(cells, self._layout.mark).to_numpy()
            unusable = ~np.isfinite(values)
            filled = cells.is_not_null()
            if np.count_nonzero(unusable) > cells.null_count():
                filled &= cells.cast(pl.String).str.contains(r"[^\s,;]")
                notes.leave_out_rows(
                    "values that are not numbers", keep & filled & pl.Series(unusable), cells
                )
            empty &= ~filled
            if len(self._missing):
                marked = np.isin(values.clip(-1e38, 1e38).astype(np.float32), self._missing)
                notes.leave_out_rows("values given to --missing", keep & pl.Series(marked), cells)
                unusable |= marked
            columns.append(np.where(unusable, np.nan, values) if unusable.any() else values)
        notes.leave_out_rows("rows with no value", empty)
        return columns


def _screen_quality(quality: pl.Series, keep: pl.Series, notes: Notes) -> pl.Series:
    # A quality of 0 is bad in one standard and good in the next, but a validity of 0 is plain.
    bad = quality.str.contains(_BAD_QUALITY) | ((quality == "0") & (names.key(quality.name) == "validity"))
    notes.leave_out_rows("rows that the file marks as bad", keep & bad, quality)
    return keep & ~bad.fill_null(False)
