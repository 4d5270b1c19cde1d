"""Any number of rows in time order, in bounded memory.

Rows past the budget wait in Parquet files, from which polars fetches one stretch of time after another.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from stream_fmm.arrays import Floats
from stream_fmm.files.clocks import Columns, in_order

type Part = dict[int, Columns]

_MARKS_A_PART = 1_000


class Spool:
    """`add` each of the `batches`, once it is in order, and then read the `parts` as often as needed."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget, self._rows = budget_bytes, 1
        self._whole: Part = {}
        self._folder: TemporaryDirectory[str] | None = None
        self._files: list[Path] = []
        self._marks: defaultdict[int, list[Floats]] = defaultdict(list)

    @property
    def size(self) -> int:
        """About how many parts there are."""
        return len(self._files) + 1

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def batches(self, frames: Iterable[pl.DataFrame]) -> Iterator[Part]:
        """As many rows as fit, by channel. Rows that share the last time stay together."""
        held: list[pl.DataFrame] = []
        for frame in frames:
            held.append(frame)
            self._rows = max(1, self._budget // (40 * frame.width))
            if sum(map(len, held)) > self._rows:
                self._folder = self._folder or TemporaryDirectory(prefix="stream-fmm-")
                rows = pl.concat(held)
                tail = int((rows["time"].tail(len(rows) // 2) == rows["time"][-1]).sum())
                held = [rows.tail(tail).rechunk()]
                yield _by_channel(rows.head(len(rows) - tail))
        if sum(map(len, held)):
            yield _by_channel(pl.concat(held))

    def add(self, part: Part) -> None:
        if not self._folder:
            self._whole = part
            return
        self._files.append(Path(self._folder.name, f"{len(self._files)}.parquet"))
        channels = np.repeat(np.array(list(part), np.int32), [len(own[0]) for own in part.values()])
        columns = [np.concatenate(own) for own in zip(*part.values(), strict=True)]
        rows = pl.DataFrame({"channel": channels} | {str(n): column for n, column in enumerate(columns)})
        rows.write_parquet(self._files[-1], compression="uncompressed", row_group_size=8192)
        for number, (times, *_) in part.items():
            self._marks[number].append(times[:: max(1, self._rows // _MARKS_A_PART)].copy())

    def parts(self, groups: Iterable[list[int]]) -> Iterator[Part]:
        """One group of channels after another, each in time order. Small groups share a part."""
        if not self._folder:
            yield self._whole
            return
        most, channels, marks = min(self._rows, _MARKS_A_PART), list[int](), list[float]()
        for group in [*groups, None]:
            own = [time for number in group or () for times in self._marks[number] for time in times.tolist()]
            if channels and (group is None or len(marks) + len(own) > most):
                for low, high in pairwise([-math.inf, *np.unique(np.sort(marks)[most::most]), math.inf]):
                    wanted = pl.col("channel").is_in(channels) & pl.col("0").is_between(low, high, "left")
                    rows = pl.scan_parquet(self._files, glob=False).filter(wanted).collect()
                    yield {number: in_order(columns) for number, columns in _by_channel(rows).items()}
                channels, marks = [], []
            channels += group or ()
            marks += own


def _by_channel(rows: pl.DataFrame) -> Part:
    parts = rows.partition_by("channel", include_key=False, as_dict=True)
    return {number: [column.to_numpy() for column in parts.pop((number,))] for (number,) in sorted(parts)}
