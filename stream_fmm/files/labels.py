"""A label file: one row for each range of time, as in a maintenance log."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import polars as pl

from stream_fmm import column_names as names
from stream_fmm.files.cells.times import TimeFormat, holds_dates, infer_format, joined, show_time
from stream_fmm.files.cells.words import number_rows
from stream_fmm.files.clocks import repeated_for
from stream_fmm.files.notes import Notes, listing, shorten
from stream_fmm.files.options import FileError, Options, require
from stream_fmm.files.survey import Span
from stream_fmm.files.tables import open_table
from stream_fmm.files.tables.base import TOO_LONG
from stream_fmm.files.tables.records import SOURCE, parsed, ranges_in
from stream_fmm.files.timing import date_and_clock
from stream_fmm.frames import Range
from stream_fmm.teaching import labels as rules
from stream_fmm.teaching.classes import class_key, fold

_LABEL = (*names.LABEL, "state", "status", "event", "mode", "category", "type", "name", "description", "text")
_SMALLEST_ZONE_ERROR = 1800


@dataclass(frozen=True, slots=True)
class LabelFile:
    """A range that names no stream is for all of them."""

    rows: list[Range]
    time: TimeFormat

    @property
    def streams(self) -> set[str]:
        return {row.stream for row in self.rows if row.stream}

    def episodes(
        self, spans: Mapping[str, Span], period: float, zone_known: bool, notes: Notes
    ) -> dict[str, list[Range]]:
        """Each stream's episodes. `zone_known` says that the two files' times can be compared as they are."""
        spelling = {fold(stream): stream for stream in spans}
        ranges: dict[str, list[Range]] = {stream: [] for stream in spans}
        for row in self.rows:
            stream = row.stream if row.stream in spans else spelling.get(fold(row.stream or ""))
            if row.stream and stream is None:
                notes.leave_out("labels of streams that have no samples", 1, shorten(row.stream))
                continue
            for owner in [stream] if stream else spans:
                ranges[owner].append(row)
        if not any(ranges.values()):
            raise FileError(
                f"its streams ({listing(sorted(self.streams))}) are not those of the samples "
                f"({listing(list(spans))}): pass --stream-column or --stream"
            )
        whole, episodes = episodes_of(ranges, notes), dict[str, list[Range]]()
        early = late = math.inf
        for stream, own in whole.items():
            first, finish = spans[stream].first, spans[stream].last + period
            own = [one._replace(end=max(finish, one.start)) if one.end == math.inf else one for one in own]
            episodes[stream] = [
                one for one in own if (one.end or 0) > first and one.start <= spans[stream].last
            ]
            notes.leave_out(
                "labels outside the time of their stream's samples", len(own) - len(episodes[stream])
            )
            if own:
                early, late = min(early, own[0].start - first), min(late, finish - (own[-1].end or 0))
        if not any(episodes.values()):
            first, last = (
                min(span.first for span in spans.values()),
                max(span.last for span in spans.values()),
            )
            raise FileError(
                f"no label covers any sample: the samples run from {show_time(first)} to "
                f"{show_time(last)}, and the first label starts at {show_time(self.rows[0].start)}. "
                "Check --time-zone and --time-unit"
            )
        # Only one of the files states its zone. UTC is accepted for the other if no other zone would fit as well.
        if not zone_known and max(abs(early), abs(late)) >= _SMALLEST_ZONE_ERROR / 2:
            raise FileError(
                "the times of either the samples or the labels have no zone, so they cannot be matched: "
                "pass --time-zone, as in --time-zone UTC or --time-zone Europe/Berlin"
            )
        return episodes


def episodes_of(ranges: Mapping[str, list[Range]], notes: Notes) -> dict[str, list[Range]]:
    """The stretches in which each label wins, by a pipeline's rules. Open labels are taken in order of time."""
    spelling: dict[str, str] = {}
    for label in dict.fromkeys(one.label for own in ranges.values() for one in own):
        if spelling.setdefault(class_key(label), label) != label:
            notes.say(f"the label {label!r} is taken as {spelling[class_key(label)]!r}")
    episodes = {}
    for stream, own in ranges.items():
        if any(one.end is None for one in own):
            own = sorted(own, key=lambda one: one.start)
        spans = rules.spans_of((rules.Range(0, 0, *one[:3]) for one in own), 0)
        runs = rules.episodes_of((span._replace(forecast=False) for span in spans), 0)
        episodes[stream] = [Range(run[0].low, run[-1].high, spelling[run[0].key]) for run in runs]
    return episodes


def read_labels(
    path: Path, samples: Path, options: Options, like: TimeFormat, streams: Collection[str], notes: Notes
) -> LabelFile:
    """Read the whole file. Labels are few and precious, so a row that cannot be read is an error."""
    table = open_table(path, options, unread := Notes(), labels=True)
    for reason, case in unread.left_out.items():
        raise FileError(case.describe(reason))
    if table.head.is_empty():
        raise FileError("the file has a header but no labels")
    frame = _own_rows(pl.concat(table.frames()), samples, notes)
    start, end, label, stream = _columns(frame, options, streams)
    starts = joined(frame, start)
    time = infer_format(
        starts, [starts, *([joined(frame, end)] if end else [])], options, like, table.preamble
    )
    ends = joined(frame, end) if end else pl.repeat(None, frame.height, dtype=starts.dtype, eager=True)
    numbers, cells = number_rows(frame, [label, *stream])
    rows = []
    columns = zip(starts, ends, time.to_seconds(starts), time.to_seconds(ends), numbers.tolist(), strict=True)
    for row, (start_cell, end_cell, begins, finishes, number) in enumerate(columns, table.first_row or 1):
        name, *owners = cells[number]
        if (_blank(start_cell) and _blank(end_cell) and not name) or start_cell == start[0]:
            continue
        if start_cell == TOO_LONG:
            raise FileError(f"row {row} has {TOO_LONG}: put quotes round any cell that holds the separator")
        finishes = math.inf if _blank(end_cell) else finishes
        for cell, seconds in ((start_cell, begins), (end_cell, finishes)):
            if seconds is None or not seconds > -math.inf or begins == math.inf:
                raise FileError(f"row {row}: {shorten(cell)} is not a time like the others ({time})")
            if time.local and repeated_for(seconds, time.zone):
                raise FileError(
                    f"row {row}: clocks in {time.zone} show {shorten(cell)} twice: add its offset"
                )
        if finishes < begins:
            raise FileError(f"row {row} ends ({shorten(end_cell)}) before it starts ({shorten(start_cell)})")
        if name:
            rows.append(
                Range(begins, None if _blank(end_cell) else finishes, name, ",".join(filter(None, owners)))
            )
        notes.leave_out("rows of the label file with no label", not name, row=row)
    if not rows:
        raise FileError(f"no row has a label in column {label!r}")
    notes.say(
        f"{len(rows):,} labels in {label!r}, from {listing(start)} to "
        f"{listing(end) if end else 'the next label'} ({time}), for "
        f"{'the stream in ' + listing(stream) if stream else 'every stream'}"
    )
    return LabelFile(rows, time)


def _own_rows(frame: pl.DataFrame, samples: Path, notes: Notes) -> pl.DataFrame:
    """A labelling tool may put a task's ranges in one cell, and export the tasks of several files together."""
    if not names.matching(frame.columns, names.START):
        nested = ranges_in(
            {name: parsed(cell) for name, cell in row.items()} for row in frame.iter_rows(named=True)
        )
        frame = pl.DataFrame(nested, infer_schema_length=None, strict=False) if nested else frame
    if SOURCE not in frame:
        return frame
    own = (
        frame[SOURCE]
        .cast(pl.String)
        .str.contains(rf"(^|[-/=]){pl.escape_regex(samples.name)}$")
        .fill_null(False)
    )
    if not own.any() and frame[SOURCE].n_unique() > 1:
        files = listing(frame[SOURCE].drop_nulls().unique(maintain_order=True).to_list())
        raise FileError(f"its labels are of several files ({files}): give the samples the name of theirs")
    notes.leave_out("labels of other files", int(own.any() and (~own).sum()))
    return (frame.filter(own) if own.any() else frame).drop(SOURCE)


def _blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def _columns(
    frame: pl.DataFrame, options: Options, streams: Collection[str]
) -> tuple[list[str], list[str], str, list[str]]:
    """The columns of the start, the end, the label and the stream."""
    starts, ends = (names.matching(frame.columns, known) for known in (names.START, names.END))
    starts = starts or names.matching(frame.columns, names.TIME)
    if not starts and all(map(names.is_blank, frame.columns)):  # With no header, times come in order.
        times = [own.name for own in frame if holds_dates(own) or own.cast(pl.Float64, strict=False).count()]
        starts, ends = times[:1], times[1:2]
    others = [name for name in frame.columns if name not in starts + ends and frame[name].count()]
    others = [name for name in others if names.key(name) not in names.ROW_NUMBER]
    stream = _stream_columns(frame, others, options, streams)
    others = [name for name in others if name not in stream]
    if options.label_column:
        labels = [require(options.label_column, others, "--label-column")]
    else:
        labels = names.matching(others, _LABEL)[:1] or others
    if not starts or len(labels) != 1 or (not ends and any("duration" in names.key(name) for name in others)):
        raise FileError(
            "a label file has the columns start, end, label and, for several devices, stream; this one has "
            f"{listing(frame.columns)}. Rename them, or name the label's with --label-column"
        )
    day = names.matching(others, names.DATE)[:1]
    return _moment(frame, starts + day), _moment(frame, ends + day) if ends else [], labels[0], stream


def _stream_columns(
    frame: pl.DataFrame, among: list[str], options: Options, streams: Collection[str]
) -> list[str]:
    """Those given by flag, or those that hold the samples' stream names, or one with a usual name."""
    if flagged := [found for name in options.stream_column if (found := names.find(name, among))]:
        return flagged
    among = [name for name in among if name not in names.matching(among, names.LABEL[:3])]
    known = {fold(stream) for stream in streams}

    def fits(columns: tuple[str, ...]) -> bool:
        _, rows = number_rows(frame, columns)
        return sum(fold(",".join(row)) in known for row in rows) >= 0.8 * len(rows)

    named = names.matching(among, [name for name in names.STREAM if name != "id"])
    choices = [*permutations(named + among, 1), *permutations(among[:8], 2)] if len(known) > 1 else []
    # An id that is a plain number may count the labels; one with letters in it names a device.
    ids = [
        name
        for name in names.matching(among, ["id"])
        if frame[name].cast(pl.String).str.contains(r"\D").any()
    ]
    return list(next(filter(fits, choices), (named + ids)[:1]))


def _moment(frame: pl.DataFrame, candidates: list[str]) -> list[str]:
    return date_and_clock(frame, candidates) or candidates[:1]
