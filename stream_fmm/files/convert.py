"""A table's rows as numbers. Whatever cannot become a sample is counted with its reason."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_fmm import column_names as names
from stream_fmm.arrays import Ints
from stream_fmm.files.cells.numbers import read_cells
from stream_fmm.files.cells.times import joined
from stream_fmm.files.cells.words import number_rows
from stream_fmm.files.layout import Layout
from stream_fmm.files.notes import LeftOut, Notes, shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.readings import NOT_NUMBERS, Readings
from stream_fmm.files.tables.base import TOO_LONG, Table
from stream_fmm.teaching.classes import fold

MAX_CHANNELS = 1_000_000
_LATEST_TIME = 1e12
_MARKER = re.compile(r"\$RT_\w+\$")  # WinCC logs its own stops and restarts as if they were tags.


class Channel(NamedTuple):
    """Rows that share their stream and, for each column of values, their sensor."""

    stream: str
    sensors: tuple[str, ...]


class Converter:
    """Reads a table once. `channels` and `labels` grow as it goes, and its frames index them."""

    def __init__(
        self, layout: Layout, stream: str, options: Options, readings: Readings, notes: Notes
    ) -> None:
        self.channels: list[Channel] = []
        self.labels: dict[str, int] = {"": 0}
        self._layout, self._stream, self._readings, self._notes = layout, stream, readings, notes
        self._ignored, self._rows = {fold(name) for name in options.ignore}, 0
        self._numbers: dict[Channel, int] = {}
        split = [names.split_unit(column) for column in layout.values[: 1 if layout.one_value else None]]
        bare = [name for name, _ in split]  # A header stays whole if only its unit tells it from another.
        self.headers = [
            (name if bare.count(name) == 1 else column, unit)
            for column, (name, unit) in zip(layout.values, split, strict=False)
        ]

    def frames(self, table: Table, progress: Callable[[float], None]) -> Iterator[pl.DataFrame]:
        """Each has the columns `channel` and `time`, one for each of `headers`, and then any label's number."""
        layout, notes = self._layout, self._notes
        floats = layout.values + layout.time * (layout.format.kind == "number" and layout.format.mark == ".")
        pieces = table.pieces(notes, floats if layout.mark != "," and not layout.one_value else ())
        notes.first_row = table.first_row
        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(next, pieces, None)
            while piece := ahead.result():
                ahead = pool.submit(next, pieces, None)
                progress(piece[1])
                if piece[0].height:
                    yield self._convert(piece[0])
                notes.first_row = notes.row(piece[0].height)

    def _convert(self, frame: pl.DataFrame) -> pl.DataFrame:
        layout, notes = self._layout, self._notes
        times, keep = self._times(frame)
        channels, keep = self._channels(frame, keep)
        columns = [frame[name] for name in layout.values]
        if layout.one_value:
            columns = [frame.select(pl.coalesce(pl.col(layout.values).cast(pl.String))).to_series()]
        empty = keep & pl.select(pl.all_horizontal(cells.is_null() for cells in columns)).to_series()
        notes.leave_out_rows("rows with no value", empty)
        found = {"channel": pl.Series(channels, dtype=pl.Int32), "time": times}
        for index, cells in enumerate(columns):
            wanted = keep
            if (vetting := layout.quality.get(cells.name)) is not None:
                bad = keep & cells.is_not_null() & _is_bad(frame[vetting.name], vetting)
                notes.leave_out_rows("values that the file marks as bad", bad, frame[vetting.name])
                wanted = keep & ~bad
            found[str(index)] = self._values(
                cells if wanted.all() else cells.set(~wanted, None), channels, index
            )
        if layout.label:
            numbers, labels = number_rows(frame, [layout.label])
            known = [self.labels.setdefault(label, len(self.labels)) for (label,) in labels]
            found["label"] = pl.Series(np.array(known, float)[numbers])
        return pl.DataFrame(found) if keep.all() else pl.DataFrame(found).filter(keep)

    def _times(self, frame: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        layout = self._layout
        if layout.step:
            # A row of settings, as between two runs, has text where the others have a number or nothing.
            sound = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            if frame.columns[0] not in layout.unused:
                sound &= ~frame[:, 0].cast(pl.String).str.contains(r"^\W*[A-Za-z_]{4}").fill_null(False)
            clock, self._rows = (
                (sound.cum_sum().cast(pl.Int64) + self._rows - 1).set(~sound, None),
                self._rows + int(sound.sum()),
            )
            times = clock * layout.step
        else:
            times = layout.format.to_seconds(clock := joined(frame, layout.time))
        timed = (times.abs() < _LATEST_TIME).fill_null(False)
        if not timed.all():
            self._explain_untimed(frame, clock, ~timed)
        return times, timed

    def _explain_untimed(self, frame: pl.DataFrame, clock: pl.Series, untimed: pl.Series) -> None:
        rows = frame.filter(untimed).select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
        time, zone = [*self._layout.time, rows.columns[0]][0], self._layout.format.zone
        header = pl.col(time).is_in([time, names.split_unit(time)[0]])
        kinds = {
            "empty rows": (pl.all_horizontal(pl.all() == ""), None),
            f"rows with {TOO_LONG}": (pl.first() == TOO_LONG, None),
            "comments and repeated headers": (pl.first().str.starts_with("#") | header, None),
            "rows with no readable time" + f", or one that clocks in {zone} skip" * (zone != "UTC"): (
                pl.first().is_not_null(),
                clock,
            ),
        }
        places = untimed.arg_true()
        for reason, (test, shown) in kinds.items():
            found = untimed & untimed.clone().scatter(places, rows.select(test).to_series())
            self._notes.leave_out_rows(reason, found, shown)
            untimed &= ~found

    def _channels(self, frame: pl.DataFrame, keep: pl.Series) -> tuple[Ints, pl.Series]:
        layout = self._layout
        columns = [*layout.stream, *layout.sensor, *([layout.unit] if layout.unit else [])]
        numbers, rows = number_rows(frame, columns)
        first, last = len(layout.stream), len(layout.stream) + len(layout.sensor)
        channels, faults = np.zeros(len(rows), np.int64), dict[str, list[int]]()
        for number in range(len(rows)) if keep.all() else np.unique(numbers[keep.to_numpy()]).tolist():
            row = rows[number]
            stream, sensor = ",".join(filter(None, row[:first])), ".".join(filter(None, row[first:last]))
            sensor = sensor.removesuffix(".value") if layout.influx else sensor
            if layout.stream and not stream and not layout.influx:
                faults.setdefault("rows with no stream", []).append(number)
            elif layout.sensor and not sensor:
                faults.setdefault("rows with no sensor", []).append(number)
            elif _MARKER.fullmatch(sensor):
                faults.setdefault("marker rows of the logger", []).append(number)
            elif self._ignored and fold(sensor) in self._ignored:
                faults.setdefault("rows of sensors given to --ignore", []).append(number)
            else:
                channels[number] = self._channel(stream, sensor, "".join(row[last:]))
        for reason, faulty in faults.items():
            dropped = keep & pl.Series(np.isin(numbers, faulty))
            self._notes.leave_out_rows(reason, dropped, frame[layout.sensor[-1]] if layout.sensor else None)
            keep &= ~dropped
        return channels[numbers], keep

    def _channel(self, stream: str, sensor: str, unit: str) -> int:
        alone = sensor and len(self.headers) == 1
        sensors = tuple(sensor if alone else f"{sensor} {header}".strip() for header, _ in self.headers)
        for name, (_, stated) in zip(sensors, self.headers, strict=True):
            if known := unit or stated:
                self._readings.units.setdefault(name, known)
        if (channel := Channel(stream or self._stream, sensors)) not in self._numbers:
            if len(self.channels) == MAX_CHANNELS:
                raise FileError(
                    f"there are more than {MAX_CHANNELS:,} pairs of stream and sensor: "
                    "check --stream-column and --sensor-column"
                )
            self._numbers[channel] = len(self.channels)
            self.channels.append(channel)
        return self._numbers[channel]

    def _values(self, cells: pl.Series, channels: Ints, index: int) -> pl.Series:
        """Numbers in their sensor's unit, and the codes of texts."""
        numbers, words = read_cells(cells, self._layout.mark)
        if not (finite := numbers.is_finite()).all():
            self._notes.leave_out_rows(NOT_NUMBERS, ~finite.fill_null(True), cells)
            numbers = numbers.set(~finite.fill_null(True), None)
        if words is None or not words.count():
            return numbers
        bare = np.bincount(channels, (numbers.is_not_null() & words.is_null()).to_numpy())
        rows = pl.DataFrame({"channel": channels, "word": words, "measured": numbers.is_not_null()})
        keys = rows.columns
        cases = rows.with_row_index().drop_nulls().group_by(keys).agg(pl.len(), pl.min("index"))
        cases = cases.sort("len", "index", descending=[True, False])
        meanings = []
        for channel, word, measured, count, row in cases.iter_rows():
            case = LeftOut(count, f"{cells.name} = {shorten(cells[row])}", self._notes.row(row))
            sensor = self.channels[channel].sensors[index]
            meanings.append(
                self._readings.meaning(sensor, names.clean(word), measured, case, int(bare[channel]))
            )
        meaning = rows.join(
            cases.with_columns(pl.Series("is", meanings)), keys, "left", maintain_order="left"
        )["is"]
        return (numbers.fill_null(1) * meaning).zip_with(meaning.is_not_null(), numbers)


def _is_bad(quality: pl.Series, head: pl.Series) -> pl.Series:
    """A code of 0 is bad where OPC's 192 is good, or as a validity. Elsewhere it may well mean good."""
    texts = quality.cast(pl.String).str.strip_chars().str.to_lowercase()
    codes, validity = texts.cast(pl.Float64, strict=False), "valid" in names.key(quality.name)
    bad = texts.str.contains("^(bad|invalid|0x8" + "|false|no$)" * validity + ")" * (not validity))
    bad |= (codes >= 2**31) | ((codes == 0) & validity)
    if (head.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False) == 192).any():
        bad |= (codes % 256 < 64) | (codes < 0)
    return bad.fill_null(False)
