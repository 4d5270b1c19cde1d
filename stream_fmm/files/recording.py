"""A file and its labels, read, sorted and understood."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from stream_fmm import column_names as names
from stream_fmm.arrays import Floats
from stream_fmm.files.cells.times import show_time
from stream_fmm.files.clocks import Clocks
from stream_fmm.files.convert import Converter
from stream_fmm.files.labels import episodes_of, read_labels
from stream_fmm.files.layout import Layout, infer_layout
from stream_fmm.files.notes import Notes, listing, shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.readings import Readings
from stream_fmm.files.spool import Part, Spool
from stream_fmm.files.survey import Survey, default_window, round_length, run_edges
from stream_fmm.files.tables import Table, open_table
from stream_fmm.files.timing import stacked
from stream_fmm.frames import Range, runs
from stream_fmm.history import Series
from stream_fmm.teaching.classes import fold

Progress = Callable[[str, float], None]
"""Told the name of the stage in hand, and the share of it that is done."""

MEMORY_BYTES = 4 << 30
MAX_LABEL_CHANGES = 1_000_000
_CONFLICTS = "values that contradict an earlier one of the same sensor and time"
_MOST_CONFLICTS = 0.2


class Recording:
    """`parts` gives the samples a bounded number at a time, and each stream's in time order.

    `limits` has each sensor's lowest and highest reading, and `episodes` each stream's labels, which do not overlap.
    """

    def __init__(
        self,
        table: Table,
        layout: Layout,
        stream: str,
        options: Options,
        notes: Notes,
        spool: Spool,
        progress: Progress,
        by_time: bool,
    ) -> None:
        self.notes, self.aliases, self._spool, self._by_time = notes, table.aliases or {}, spool, by_time
        self._readings = readings = Readings(options, notes)
        converter = Converter(layout, stream, options, readings, notes)
        clocks = Clocks(layout.format, options, notes)
        self._channels = converter.channels
        for batch in spool.batches(converter.frames(table, lambda done: progress("Reading", done))):
            for name, channels in self._by_stream(batch).items():
                clocks.mend(name, channels)
                batch |= channels
            for number, (times, *columns) in batch.items():
                for sensor, values in zip(self._channels[number].sensors, columns, strict=False):
                    readings.observe(sensor, *_present(times, values))
            spool.add(batch)
            batch = channels = {}  # Frees them before the next are read.
        readings.settle(long=bool(layout.sensor))
        self._first_set = clocks.first_set()
        survey, edges = self._survey(bool(layout.label), progress)
        _check(survey.counts.total(), layout, options, notes)
        _describe(table, layout, [name for name, _ in converter.headers], survey, notes)
        self.sensors = survey.sensors(readings.states, options, notes)
        self.counts, self.limits = survey.counts, survey.limits
        self.streams = dict(sorted(survey.streams.items()))
        self.episodes = episodes_of(self._column_ranges(edges, list(converter.labels)), notes)

    @property
    def periods(self) -> list[float]:
        """In order, of the sensors that have a steady one; or else the usual time between changes."""
        steady = sorted(own.period for own in self.sensors.values() if own.period and not own.held)
        seconds = sum(span.last - span.first for span in self.streams.values())
        return steady or [round_length(seconds / max(self.counts.values()))]

    def parts(self) -> Iterator[dict[str, Series]]:
        return (self._samples(part, Notes()) for part in self._sorted())

    def choose_window(self, window: float | None, hop: float | None) -> tuple[float, float]:
        """Fill in what the user left out, and say so."""
        reason = "as given"
        if window is None:
            lengths = defaultdict(list)
            for one in (one for own in self.episodes.values() for one in own):
                lengths[one.label].append((one.end or 0) - one.start)
            held = any(own.kind == "held" for own in self.sensors.values())
            shortest = min(map(median, lengths.values()), default=None)
            window, reason = default_window(self.periods, shortest, held)
        hop = window if hop is None else hop
        self.notes.say(f"windows of {window:g} s (--window; {reason}), one every {hop:g} s (--hop)")
        return window, hop

    def _by_stream[T](self, part: dict[int, T]) -> dict[str, dict[int, T]]:
        streams = defaultdict[str, dict[int, T]](dict)
        for number, columns in part.items():
            streams[self._channels[number].stream][number] = columns
        return dict(sorted(streams.items()))

    def _sorted(self) -> Iterator[Part]:
        numbers = dict.fromkeys(range(len(self._channels)))
        return self._spool.parts(map(list, [numbers] if self._by_time else self._by_stream(numbers).values()))

    def _survey(self, labelled: bool, progress: Progress) -> tuple[Survey, dict[str, list[Floats]]]:
        survey, edges, changes = Survey(self._readings.units), defaultdict[str, list[Floats]](list), 0
        for done, part in enumerate(self._sorted()):
            progress("Sorting", done / self._spool.size)
            for stream, samples in self._samples(part, self.notes).items():
                survey.add(stream, samples)
            for stream, channels in self._by_stream(part).items() if labelled else ():
                # Some channels may never be labelled. Of two labels for one time, one stands.
                if marked := [run_edges(own[0], own[-1]) for own in channels.values() if own[-1].any()]:
                    rows = np.concatenate(marked)
                    rows = rows[np.lexsort((-rows[:, 1], rows[:, 0]))]
                    edges[stream].append(run_edges(*rows[np.diff(rows[:, 0], prepend=-math.inf) > 0].T))
                    changes += len(edges[stream][-1]) // 2
                elif stream in edges and (firsts := [own[0][0] for own in channels.values() if len(own[0])]):
                    edges[stream].append(np.array([[min(firsts), 0]]))
            if changes > MAX_LABEL_CHANGES:
                raise FileError(
                    f"the label changes more than {MAX_LABEL_CHANGES:,} times: check --label-column"
                )
        return survey, edges

    def _column_ranges(self, edges: dict[str, list[Floats]], labels: list[str]) -> dict[str, list[Range]]:
        """Where every sensor is held, a long gap between rows is no pause."""
        period, ranges = self.periods[0], {}
        pause = math.inf if all(own.held for own in self.sensors.values()) else period
        for stream in edges.keys() & self.streams.keys():
            (times, marks), finish = np.concatenate(edges[stream]).T, self.streams[stream].last + period
            found = runs(times, marks.astype(int), pause)
            ranges[stream] = [Range(start, min(end, finish), labels[n]) for start, end, n in found if n]
        return dict(sorted(ranges.items()))

    def _samples(self, part: Part, notes: Notes) -> dict[str, Series]:
        """Each stream's sensors, without gaps in the values or repeats in the times."""
        streams = defaultdict[str, Series](dict)
        for number, (all_times, *columns) in part.items():
            stream, sensors = self._channels[number]
            if unset := int(all_times.searchsorted(self._first_set)):
                shown = f"{np.datetime64(int(all_times[0]), 's')}"
                notes.leave_out("rows dated before the clock was set", unset, shown)
            repeats = bool((all_times[1:] == all_times[:-1]).any())
            for sensor, column in zip(sensors, columns, strict=False):
                values = self._readings.clean(sensor, column[unset:], notes)
                times, values = _present(all_times[unset:], values)
                if repeats and len(times):
                    times, values = _without_repeats(sensor, times, values, notes)
                if state := self._readings.states.get(sensor):
                    values = np.array(state.decode(values), object)
                if len(times):
                    streams[stream][sensor] = times, values
        return dict(sorted(streams.items()))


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

    Rows past `memory_bytes` wait in scratch files. They come back stream by stream, or else `by_time`.
    """
    options, notes = options or Options(), Notes()
    with closing(Spool(memory_bytes)) as spool:
        with _naming(path):
            table = open_table(path, options, notes)
            if table.head.is_empty():
                raise FileError("the file has no rows of data")
            # Some flags are meant for the label file, and line protocol has already applied others.
            own = replace(options, label_column=None) if labels else options
            own = own if table.aliases is None else replace(own, stream_column=(), sensor_column=None)
            table = table if options.time_column else stacked(table)
            layout = infer_layout(table, own)
            if labels and layout.label:
                layout.unused, layout.label = [*layout.unused, layout.label], None
        with _naming(labels):
            # A first reading, so that a fault in the short file is found before the long one is read.
            named = (
                read_labels(labels, path, options, layout.format, (), Notes()).streams if labels else set()
            )
        with _naming(path):
            stream = options.stream or (min(named) if len(named) == 1 else default_stream)
            recording = Recording(table, layout, stream, options, notes, spool, progress, by_time)
        if labels:
            with _naming(labels):
                found = read_labels(labels, path, options, layout.format, recording.streams, notes)
                zone_known = options.time_zone is not None or found.time.local == layout.format.local
                recording.episodes = found.episodes(
                    recording.streams, recording.periods[-1], zone_known, notes
                )
        yield recording


@contextmanager
def _naming(path: Path | None) -> Iterator[None]:
    try:
        with np.errstate(over="ignore", invalid="ignore"):  # A cell may hold 1e308.
            yield
    except (FileError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise FileError(f"{path}: {str(error).partition(chr(10))[0]}") from error


def _check(total: int, layout: Layout, options: Options, notes: Notes) -> None:
    if not total:
        reasons = [case.describe(reason) for reason, case in notes.left_out.items()]
        raise FileError(f"no row holds a sample: {'; '.join(reasons) or 'check --value-column'}")
    conflicts = notes.left_out.get(_CONFLICTS)
    if conflicts and conflicts.count > _MOST_CONFLICTS * total and not options.keep_first:
        raise FileError(
            f"{conflicts.count:,} {_CONFLICTS}, such as {conflicts.example}. If the rows are of several "
            "devices or sensors, pass --stream-column or --sensor-column; if the times are too coarse, "
            "pass --time-column, --rate with the rows a second, or --keep-first to use the first of each"
            + (f". The columns not used are {listing(layout.unused)}" if layout.unused else "")
        )


def _describe(table: Table, layout: Layout, headers: list[str], survey: Survey, notes: Notes) -> None:
    silent = [
        column for column, name in zip(layout.values, headers, strict=False) if name not in survey.counts
    ]
    if not layout.sensor:
        layout.unused += [name for name in silent if not names.is_blank(name)]
        layout.values = [name for name in layout.values if name not in silent]
    roles = "; ".join(f"{role} in {listing(columns)}" for role, columns in layout.roles().items() if columns)
    notes.inferred[:0] = [
        table.description + "; decimal commas" * (layout.mark == ","),
        f"{'long' if layout.sensor else 'wide'} form: {roles}",
        f"rows {layout.step:g} s apart (--rate)"
        if layout.step
        else f"time in {listing(layout.time)}: {layout.format}",
    ]
    if layout.unused:
        notes.say(f"not used: {listing(layout.unused, 30)} (--stream-column, --value-column, --label-column)")
    for kind, spellings in (("sensors", survey.counts), ("streams", survey.streams)):
        counts = Counter(map(fold, spellings))
        if alike := sorted(name for name in spellings if counts[fold(name)] > 1):
            notes.say(f"the {kind} {listing(alike)} differ only in spelling, and are kept apart")


def _present(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    if not np.isnan(values.min(initial=0)):
        return times, values
    present = ~np.isnan(values)
    return times[present], values[present]


def _without_repeats(sensor: str, times: Floats, values: Floats, notes: Notes) -> tuple[Floats, Floats]:
    first = np.append(True, times[1:] != times[:-1])
    differing = np.flatnonzero(values != values[first][np.cumsum(first) - 1])
    notes.leave_out("repeats of an earlier sample", len(times) - int(first.sum()) - len(differing))
    if len(differing):
        notes.leave_out(_CONFLICTS, len(differing), f"{shorten(sensor)} at {show_time(times[differing[0]])}")
    return times[first], values[first]
