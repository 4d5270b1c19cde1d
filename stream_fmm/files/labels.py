"""A label file: one row for each range of time, as in a maintenance log."""

import bisect
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import polars as pl

from stream_fmm.files import names
from stream_fmm.files.cells.times import TimeFormat, infer_format, joined, show_time
from stream_fmm.files.cells.words import number_rows
from stream_fmm.files.episodes import Episode, flatten, one_spelling
from stream_fmm.files.layout import date_and_clock
from stream_fmm.files.notes import Notes, listing, shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.survey import Span
from stream_fmm.files.tables import open_table
from stream_fmm.files.tables.base import TOO_LONG

_LABEL = (*names.LABEL, "state", "status", "event", "mode", "category", "type", "name", "description")
_SMALLEST_ZONE_ERROR = 1800


@dataclass(frozen=True, slots=True)
class LabelFile:
    """Each row's stream (empty for all streams) and range. A range with no end yet ends at infinity."""

    rows: list[tuple[str, Episode]]
    time: TimeFormat

    @property
    def streams(self) -> set[str]:
        return {stream for stream, _ in self.rows if stream}

    def episodes(
        self, spans: Mapping[str, Span], period: float, zone_known: bool, notes: Notes
    ) -> dict[str, list[Episode]]:
        """Each stream's episodes. `zone_known` says that the two files' times can be compared as they are."""
        spelling = {names.fold(stream): stream for stream in spans}
        ranges: dict[str, list[Episode]] = {stream: [] for stream in spans}
        for name, episode in self.rows:
            stream = name if name in spans else spelling.get(names.fold(name))
            if name and stream is None:
                notes.leave_out("labels of streams that have no samples", 1, shorten(name))
                continue
            for owner in [stream] if stream else spans:
                ranges[owner].append(episode)
        if not any(ranges.values()):
            raise FileError(
                f"its streams ({listing(sorted(self.streams))}) are not those of the samples "
                f"({listing(list(spans))}): pass --stream-column or --stream"
            )
        ranges = {stream: _close(own, spans[stream].last + period) for stream, own in ranges.items()}
        episodes = {}
        for stream, own in ranges.items():
            inside = [one for one in own if one.end > spans[stream].first and one.start <= spans[stream].last]
            notes.leave_out("labels outside the time of their stream's samples", len(own) - len(inside))
            episodes[stream] = flatten(inside)
        if not any(episodes.values()):
            first, last = (
                min(span.first for span in spans.values()),
                max(span.last for span in spans.values()),
            )
            raise FileError(
                f"no label covers any sample: the samples run from {show_time(first)} to "
                f"{show_time(last)}, and the first label starts at {show_time(self.rows[0][1].start)}. "
                "Check --time-zone and --time-unit"
            )
        if not zone_known:
            _require_pinned(ranges, spans, period)
        return episodes


def read_labels(
    path: Path, options: Options, like: TimeFormat, streams: Collection[str], notes: Notes
) -> LabelFile:
    """Read the whole file. Labels are few and precious, so a row that cannot be read is an error."""
    table = open_table(path, options)
    if table.head.is_empty():
        raise FileError("the file has a header but no labels")
    frame = pl.concat(table.frames())
    start, end, label, stream = _columns(frame, options, streams)
    starts = joined(frame, start)
    time = infer_format(starts, [starts, *([joined(frame, end)] if end else [])], options, like)
    ends = joined(frame, end) if end else pl.repeat(None, frame.height, dtype=starts.dtype, eager=True)
    numbers, cells = number_rows([frame[name] for name in [label, *stream]], frame.height)
    rows = []
    columns = zip(starts, ends, time.to_seconds(starts), time.to_seconds(ends), numbers.tolist(), strict=True)
    for row, (start_cell, end_cell, begins, finishes, number) in enumerate(columns, table.first_row or 1):
        name, *owners = cells[number]
        if _blank(start_cell) and _blank(end_cell) and not name:
            continue
        if start_cell == TOO_LONG:
            raise FileError(f"row {row} has {TOO_LONG}: put quotes round any cell that holds the separator")
        finishes = math.inf if _blank(end_cell) else finishes
        for cell, seconds in ((start_cell, begins), (end_cell, finishes)):
            if seconds is None or not seconds > -math.inf or begins == math.inf:
                raise FileError(f"row {row}: {shorten(cell)} is not a time like the others ({time})")
        if finishes < begins:
            raise FileError(f"row {row} ends ({shorten(end_cell)}) before it starts ({shorten(start_cell)})")
        if name:
            rows.append((",".join(filter(None, owners)), Episode(begins, finishes, name)))
        notes.leave_out("rows of the label file with no label", not name, row=row)
    if not rows:
        raise FileError(f"no row has a label in column {label!r}")
    notes.say(
        f"{len(rows):,} labels in {label!r}, from {listing(start)} to "
        f"{listing(end) if end else 'the next label'} ({time}), for "
        f"{'the stream in ' + listing(stream) if stream else 'every stream'}"
    )
    spelling = one_spelling((episode.label for _, episode in rows), notes)
    return LabelFile([(name, one._replace(label=spelling[one.label])) for name, one in rows], time)


def _blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def _columns(
    frame: pl.DataFrame, options: Options, streams: Collection[str]
) -> tuple[list[str], list[str], str, list[str]]:
    """The columns of the start, the end, the label and the stream."""
    starts, ends = (names.matching(frame.columns, known) for known in (names.START, names.END))
    starts = starts or names.matching(frame.columns, names.TIME)
    others = [name for name in frame.columns if name not in starts + ends and frame[name].count()]
    others = [name for name in others if names.key(name) not in names.ROW_NUMBER]
    stream = _stream_columns(frame, others, options, streams)
    others = [name for name in others if name not in stream]
    if options.label_column:
        labels = [names.require(options.label_column, others, "--label-column")]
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
    known = {names.fold(stream) for stream in streams}

    def fits(columns: tuple[str, ...]) -> bool:
        _, rows = number_rows([frame[name] for name in columns], frame.height)
        return sum(names.fold(",".join(row)) in known for row in rows) >= 0.8 * len(rows)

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


def _close(ranges: list[Episode], finish: float) -> list[Episode]:
    """End each open range where the next one starts, or else with the samples."""
    starts = [*sorted(one.start for one in ranges), math.inf]

    def end(one: Episode) -> float:
        following = starts[bisect.bisect_right(starts, one.start)]
        return (
            one.end if one.end < math.inf else following if following < math.inf else max(finish, one.start)
        )

    return [one._replace(end=end(one)) for one in ranges]


def _require_pinned(ranges: Mapping[str, list[Episode]], spans: Mapping[str, Span], period: float) -> None:
    """Only one of the files states its zone. Accept UTC for the other if no other zone would fit as well."""
    early = min(one.start - spans[stream].first for stream, own in ranges.items() for one in own)
    late = min(spans[stream].last + period - one.end for stream, own in ranges.items() for one in own)
    if max(abs(early), abs(late)) >= _SMALLEST_ZONE_ERROR / 2:
        raise FileError(
            "the times of either the samples or the labels have no zone, so they cannot be matched: "
            "pass --time-zone, as in --time-zone UTC or --time-zone Europe/Berlin"
        )
