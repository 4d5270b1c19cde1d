"""A file and its labels, read, sorted and understood."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from stream_fmm.arrays import Floats
from stream_fmm.files import names
from stream_fmm.files.blocks import BlockReader, Channel
from stream_fmm.files.cells.times import TimeFormat, infer_format, joined, show_time
from stream_fmm.files.episodes import Episode, LabelColumn
from stream_fmm.files.labels import read_labels
from stream_fmm.files.layout import Layout, infer_layout
from stream_fmm.files.notes import Notes, listing, shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.spool import Part, Spool
from stream_fmm.files.survey import Samples, Span, Survey, default_window
from stream_fmm.files.tables import open_table

Progress = Callable[[str, float], None]
"""Told the name of the stage in hand, and the share of it that is done."""

MEMORY_BYTES = 1 << 30
_CONFLICTS = "values that contradict an earlier one of the same sensor and time"
_MOST_CONFLICTS = 0.2


@dataclass(slots=True)
class Recording:
    """`parts` gives the samples a bounded number at a time, and each stream's in time order."""

    notes: Notes
    spool: Spool
    channels: list[Channel]
    units: dict[str, str]
    periods: dict[str, float] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    streams: dict[str, Span] = field(default_factory=dict)
    episodes: dict[str, list[Episode]] = field(default_factory=dict)

    def parts(self) -> Iterator[dict[str, Samples]]:
        return (_samples(part, self.channels, Notes()) for part in self.spool.parts())

    def choose_window(self, window: float | None, hop: float | None) -> tuple[float, float]:
        """Fill in what the user left out, and say so."""
        reason = "as given"
        if window is None:
            lengths: dict[str, list[float]] = {}
            for start, end, label in (one for own in self.episodes.values() for one in own):
                lengths.setdefault(label, []).append(end - start)
            shortest = min(map(median, lengths.values()), default=None)
            window, reason = default_window(list(self.periods.values()), shortest)
        hop = window if hop is None else hop
        self.notes.say(f"windows of {window:g} s (--window; {reason}), one every {hop:g} s (--hop)")
        return window, hop


@contextmanager
def open_recording(
    path: Path,
    labels: Path | None = None,
    options: Options | None = None,
    progress: Progress = lambda stage, done: None,
    *,
    default_stream: str = "default",
    memory_bytes: int = MEMORY_BYTES,
    by_time: bool = False,
) -> Iterator[Recording]:
    """Read everything before anything is used, so that a fault on the last row is found first.

    Rows past `memory_bytes` wait in a scratch file. They come back stream by stream, or else `by_time`.
    """
    options, notes = options or Options(), Notes()
    with closing(Spool(memory_bytes)) as spool:
        with _naming(path):
            table = open_table(path, options)
            if table.head.is_empty():
                raise FileError("the file has no rows of data")
            layout = infer_layout(table.head, _for_samples(options, labels, table.first_row is None))
            clocks = (joined(frame, layout.time) for frame in table.frames())
            time = infer_format(joined(table.head, layout.time), clocks, options)
            _describe(table.description, layout, time, labels, notes)
        with _naming(labels):
            # A first reading, so that a fault in the short file is found before the long one is read.
            named = read_labels(labels, options, time, (), Notes()).streams if labels else set()
        with _naming(path):
            stream = options.stream or (min(named) if len(named) == 1 else default_stream)
            reader = BlockReader(table, layout, time, stream, options, notes)
            for block in reader.read(lambda done: progress("Reading", done)):
                spool.add(block)
            progress("Sorting", 0.0)
            ranks = np.unique([channel.stream for channel in reader.channels], return_inverse=True)[1]
            spool.sort(ranks * (not by_time))
            recording = Recording(notes, spool, list(reader.channels), reader.units)
            column = _survey(recording, layout, options, progress)
            slowest = max(recording.periods.values())
            recording.episodes = column.episodes(list(reader.labels), min(recording.periods.values()), notes)
        if labels:
            with _naming(labels):
                label_file = read_labels(labels, options, time, recording.streams, notes)
                zone_known = options.time_zone is not None or label_file.time.local == time.local
                recording.episodes = label_file.episodes(recording.streams, slowest, zone_known, notes)
        yield recording


@contextmanager
def _naming(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (FileError, pl.exceptions.PolarsError) as error:
        raise FileError(f"{path}: {str(error).partition(chr(10))[0]}") from error


def _for_samples(options: Options, labels: Path | None, mapped: bool) -> Options:
    """Leave out the flags that are meant for the label file, or that line protocol has already applied."""
    options = replace(options, label_column=None) if labels else options
    return replace(options, stream_column=(), sensor_column=None) if mapped else options


def _describe(kind: str, layout: Layout, time: TimeFormat, labels: Path | None, notes: Notes) -> None:
    if labels and layout.label:
        layout.unused.append(layout.label)
        layout.label = None
    notes.say(kind + ("; decimal commas" if layout.mark == "," else ""))
    notes.say(str(layout))
    notes.say(f"time in {listing(layout.time)}: {time}")
    if layout.label:
        notes.say(f"labels in {layout.label!r} (--label-column)")
    if layout.unused:
        notes.say(f"not used: {listing(layout.unused, 30)} (--stream-column, --value-column, --label-column)")


def _survey(recording: Recording, layout: Layout, options: Options, progress: Progress) -> LabelColumn:
    survey, column, notes, rows = Survey(not options.missing), LabelColumn(), recording.notes, 0
    for part in recording.spool.parts():
        for stream, samples in _samples(part, recording.channels, notes).items():
            survey.add(stream, samples)
        labelled: dict[str, list[tuple[Floats, Floats]]] = {}
        for channel, columns in part:
            rows += len(columns[0])
            labelled.setdefault(recording.channels[channel].stream, []).append((columns[0], columns[-1]))
        for stream, channels in labelled.items() if layout.label else ():
            column.add(stream, channels)
        progress("Sorting", rows / max(1, recording.spool.rows))
    total = sum(survey.counts.values())
    if not total:
        reasons = [case.describe(reason) for reason, case in notes.left_out.items()]
        raise FileError(f"no row holds a sample: {'; '.join(reasons)}")
    conflicts = notes.left_out.get(_CONFLICTS)
    if conflicts and conflicts.count > _MOST_CONFLICTS * total and not options.keep_first:
        raise FileError(
            f"{conflicts.count:,} {_CONFLICTS}, such as {conflicts.example}. If the rows are of several "
            "devices or sensors, pass --stream-column or --sensor-column; if the times are too coarse, "
            "pass --time-column, or --keep-first to use the first of each"
            + (f". The columns not used are {listing(layout.unused)}" if layout.unused else "")
        )
    recording.periods, recording.counts = survey.periods(options.period, notes), survey.counts
    recording.streams = dict(sorted(survey.streams.items()))
    _remark_on_names(recording, layout)
    return column


def _remark_on_names(recording: Recording, layout: Layout) -> None:
    if not layout.sensor:
        unread = [name for name in recording.channels[0].sensors if name not in recording.counts]
        if silent := [name for name in unread if not names.is_blank(name)]:
            recording.notes.say(f"no readings in {listing(silent)}")
    for kind, spellings in (("sensors", recording.periods), ("streams", recording.streams)):
        counts = Counter(map(names.fold, spellings))
        if alike := [name for name in spellings if counts[names.fold(name)] > 1]:
            recording.notes.say(f"the {kind} {listing(alike)} differ only in spelling, and are kept apart")


def _samples(part: Part, channels: list[Channel], notes: Notes) -> dict[str, Samples]:
    """Each stream's sensors, without gaps in the values or repeats in the times."""
    streams: dict[str, Samples] = {}
    for number, (all_times, *columns) in part:
        stream, sensors = channels[number]
        repeats = bool((all_times[1:] == all_times[:-1]).any())
        for sensor, values in zip(sensors, columns, strict=False):
            times = all_times
            if np.isnan(values.min()):
                present = ~np.isnan(values)
                times, values = times[present], values[present]
            if repeats and len(times):
                times, values = _without_repeats(sensor, times, values, notes)
            if len(times):
                streams.setdefault(stream, {})[sensor] = times, values
    return dict(sorted(streams.items()))


def _without_repeats(sensor: str, times: Floats, values: Floats, notes: Notes) -> tuple[Floats, Floats]:
    first = np.append(True, times[1:] != times[:-1])
    differing = np.flatnonzero(values != values[first][np.cumsum(first) - 1])
    notes.leave_out("repeats of an earlier sample", len(times) - int(first.sum()) - len(differing))
    if len(differing):
        notes.leave_out(_CONFLICTS, len(differing), f"{shorten(sensor)} at {show_time(times[differing[0]])}")
    return times[first], values[first]
