"""Times that only the order of the rows can put right, and those from before a clock was set."""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.files.cells.times import EPOCH_SECONDS, TimeFormat, show_time
from stream_fmm.files.notes import Notes
from stream_fmm.files.options import FileError, Options

type Columns = list[Floats]
"""A channel's times, and then its other columns."""

_HOUR, _DAY, _YEAR = 3600, 86_400, 365 * 86_400
_TICKS = (0.001, 0.01, 0.1, 1, 60, _HOUR, _DAY)


class Clocks:
    """Pass `mend` each stream's channels in the file's order, in any number of batches."""

    def __init__(self, time: TimeFormat, options: Options, notes: Notes) -> None:
        self._time, self._options, self._notes = time, options, notes
        self._seen: dict[int, tuple[float, float]] = {}
        self._offsets: dict[str, float] = {}
        self._stretches: list[tuple[float, float, int]] = []

    def mend(self, stream: str, channels: dict[int, Columns]) -> None:
        for number, columns in channels.items():
            steps = np.diff(columns[0][:10_000])
            if (steps < 0).sum() > max(1, 4 * int((steps > 0).sum())):  # The newest row is first.
                channels[number] = [column[::-1] for column in columns]
        if self._time.kind == "time of day" or all(own[0].max() < EPOCH_SECONDS for own in channels.values()):
            self._join_runs(stream, channels)
        for number, (times, *others) in channels.items():
            if self._time.local or self._time.offset == 0:
                times = self._unfold(times)
                times, *others = (column[~np.isnan(times)] for column in (times, *others))
            columns = [times, *others]
            if (times[1:] <= times[:-1]).any():
                columns = in_order([self._spread(times, others), *others])
            channels[number] = columns
            if len(times := columns[0]):
                own = np.split(times, np.flatnonzero(np.diff(times) > _YEAR) + 1)
                self._stretches += [(stretch[0], stretch[-1], len(stretch)) for stretch in own]

    def first_set(self) -> float:
        """Rows before this time start near a New Year, as an unset clock does, and end a year before the rest."""
        stretches, reached, rows, start = sorted(self._stretches), -np.inf, 0, -np.inf
        total = sum(count for *_, count in stretches)
        for first, last, count in stretches:
            if not rows:
                start = first
            elif first - reached > _YEAR and first > EPOCH_SECONDS:
                day = datetime.fromtimestamp(np.clip(start, 0, 1e11) + _DAY, UTC)
                early = day.timetuple().tm_yday <= 8 and (day.year <= 2001 or rows < total / 10)
                if not (early or reached < _YEAR):
                    break
                start, rows = first, 0
            reached, rows = max(reached, last), rows + count
        return start

    def _join_runs(self, stream: str, channels: dict[int, Columns]) -> None:
        """Where a clock starts again, or passes midnight, the rows that follow are put after those before."""
        daily, starts, shifts = self._time.kind == "time of day", {}, []
        for number, (times, *others) in channels.items():
            first, latest = self._seen.get(number, (times[0], times[0]))
            self._seen[number], before = (first, times[-1]), np.append(latest, times[:-1])
            if len(backs := np.flatnonzero(times < before).tolist()) > max(1, len(times) // 10):
                return
            if daily:
                starts[number] = [back for back in backs if before[back] - times[back] > _DAY / 2]
            else:
                runs = zip(backs, [*backs[1:], len(times)], strict=False)
                starts[number] = [b for b, end in runs if _restarts(times[:end], others, b, first, before[b])]
            gap = np.median(np.abs(times - before)[:1000])
            shifts.append([_DAY if daily else before[b] + max(gap - times[b], 0) for b in starts[number]])
        if len(set(map(len, shifts))) > 1:
            raise FileError("the clock restarts, but not for every sensor: save each run in its own file")
        offsets = np.cumsum([self._offsets.get(stream, 0.0), *np.max(shifts, axis=0)])
        self._offsets[stream] = offsets[-1]
        for number, columns in channels.items() if offsets[-1] else ():
            self._notes.say(f"the clock {'passes midnight' if daily else 'restarts'}: later rows follow on")
            columns[0] = columns[0] + np.repeat(offsets, np.diff([0, *starts[number], len(columns[0])]))

    def _unfold(self, times: Floats) -> Floats:
        """In the hour that clocks repeat, the rows after the step back are an hour later. NaN where that is unclear."""
        steps, zone = np.diff(times), self._time.zone
        if zone == "UTC" and (self._options.time_zone or not self._time.local or 0 < (steps < 0).sum() > 20):
            return times
        times, lost = times.copy(), "rows in the hour that clocks show twice"
        if zone == "UTC":
            for back in np.flatnonzero(
                (steps < -_HOUR / 2) & (steps >= -_HOUR) & (times[1:] % _DAY < 4 * _HOUR)
            ):
                again = times[back + 1 :]
                again[: np.argmax(np.append(again > times[back], True))] = np.nan
            lost += " (--time-zone places them)"
        else:
            quarters, places = np.unique(times // 900, return_inverse=True)
            folds = np.array([repeated_for(quarter * 900, zone) for quarter in quarters.tolist()])[places]
            rows = np.flatnonzero(folds)
            for run in np.split(rows, np.flatnonzero(np.abs(np.diff(times[rows])) > _DAY) + 1):
                steps = np.diff(times[run])
                backs = np.flatnonzero(steps < 0 if (steps < 0).any() else steps == 0)
                if len(backs) == 1:
                    times[run[backs[0] + 1 :]] += folds[run[backs[0] + 1 :]]
                    self._notes.say("the hour that clocks show twice is told apart by the order of the rows")
                else:
                    times[run] = np.nan
        self._notes.leave_out(lost, int(np.isnan(times).sum()))
        return times

    def _spread(self, times: Floats, others: Columns) -> Floats:
        """Rows in order that share a coarse stamp are spaced within it, unless they look like several devices."""
        steps, rate = np.diff(times), self._options.rate
        firsts = np.flatnonzero(np.append(True, steps != 0))
        if self._options.keep_first or len(firsts) < 3 or (steps < 0).sum() > len(firsts) / 20:
            return times
        sizes, gap = np.diff(firsts, append=len(times)), np.median(steps[steps > 0])
        usual, tick = (
            int(np.median(sizes)),
            next((tick for tick in _TICKS if abs(gap - tick) < tick / 100), 0),
        )
        if not rate:
            columns = [own for column in others if len(own := column[np.abs(column) < 1e15]) > usual + 1]
            differ = max(((np.abs(np.diff(own)) > 0) & (steps == 0)).sum() for own in others)
            if (
                not tick
                or differ < max(3, len(times) / 50)
                or any(_interleaved(own, usual) for own in columns)
            ):
                return times
        self._notes.say(
            f"about {usual} rows share each stamp, as at {show_time(times[0])}: they are spaced evenly"
        )
        places, room = np.arange(len(times)) - np.repeat(firsts, sizes), sizes.copy()
        room[[0, -1]] = np.maximum(sizes[[0, -1]], usual)
        places[: sizes[0]] += room[0] - sizes[0]
        return times + (places / rate if rate else tick * places / np.repeat(room, sizes))


def in_order(columns: Columns) -> Columns:
    if (columns[0][1:] >= columns[0][:-1]).all():
        return columns
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]


@lru_cache(100_000)
def repeated_for(time: float, zone: str) -> float:
    """How much later the zone's clocks show this time again, or 0."""
    return (
        datetime.fromtimestamp(time, ZoneInfo(zone)).replace(fold=1).timestamp() - time
        if 0 < time < 1e11
        else 0.0
    )


def _restarts(times: Floats, others: Columns, back: int, first: float, reached: float) -> bool:
    """Whether the rows from `back` go over old times again, with the same sensors and other values."""
    if times[back : back + 3].max() >= reached or times[back] > reached / 2 or times[-1] < first:
        return False
    twins = back and np.flatnonzero(times[:back] == times[back])
    shared = [
        own for own in others if not np.isnan(own[back : back + 99]).all() and not np.isnan(own[:back]).all()
    ]
    return not back or any((own[twins] != own[back]).all() for own in shared)


def _interleaved(values: Floats, size: int) -> bool:
    """Whether a row is far more like that a whole stamp later than like the next."""
    across, along = np.abs(values[size:] - values[:-size]).mean(), np.abs(np.diff(values)).mean()
    return bool(along > 0 and across <= along * (0.25 if size < 20 else 0))
