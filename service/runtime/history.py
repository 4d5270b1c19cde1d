"""A pipeline's history, kept in the store."""

import json
import math
import time
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from service.runtime.replies import to_json
from service.store import samples as stored_samples
from service.store import windows as stored_windows
from service.store.changes import Change
from service.store.schema import LAYOUTS, RULES, SAMPLES, WINDOWS, Counters
from service.store.tables import Reader
from service.store.timed import Track
from service.store.windows import WINDOWS_PER_ROW, Chunk
from stream_fmm.arrays import Floats
from stream_fmm.features.feature import name_from_state, name_state
from stream_fmm.history import Answered, Sent, Series, tidy
from stream_fmm.inputs import Batch
from stream_fmm.results import Rule
from stream_fmm.sensors import Setup

type Layouts = list[tuple[Hashable, ...]]
"""The lists of feature names that a model's stored windows have had."""


class StoredHistory:
    """Writes go to `change`, which is that of the model's turn. Reads see what has been committed.

    Each rebuild adds one to `grids`, and only the last is used. `uncited` has the fit's rules that no stored
    answer names yet, and `answers` the JSON lists of the predictions that were last added.
    """

    def __init__(
        self, reader: Reader, counters: Counters, layouts: Layouts, grids: Sequence[int] = (0,)
    ) -> None:
        self.reader, self.layouts, self.grids = reader, layouts, grids
        self.change: Change | None = None
        self.uncited: dict[Any, Rule] = {}
        self.answers: list[bytes] = []
        self._counters = counters

    @property
    def grid(self) -> int:
        return self.grids[-1]

    def on_grids(self, grids: Sequence[int]) -> StoredHistory:
        return StoredHistory(self.reader, self._counters, self.layouts, grids)

    def load_layouts(self) -> None:
        rows = self.reader.select(LAYOUTS, "TRUE ORDER BY id", strict=True)
        self.layouts += [tuple(map(name_from_state, json.loads(names))) for _, names in rows]

    def keep(self, stream: int, samples: Sent, setup: Setup) -> None:
        """The server stores each request's samples itself, as they were packed for it."""

    def add(self, stream: int, windows: Answered, live: bool = True) -> None:
        change, (ends, batch, lows, highs, predictions) = self.change, windows
        assert change is not None
        layout, now, self.answers = self.layout(change, batch.names), time.time(), []
        for rows in _runs(ends):
            self.answers.append(to_json(predictions[rows]))
            chunk = Chunk(ends[rows], layout, batch.values[rows], lows[rows], highs[rows], self.answers[-1])
            stored_windows.put(change, self._counters, stream, self.grid, chunk, now, live)
        for prediction in predictions if self.uncited else ():
            if rule := self.uncited.pop(prediction["rule"], None):
                change.put(RULES, rule["id"], to_json(rule))

    def merge(self, stream: int, windows: Answered) -> None:
        self.add(stream, windows, live=False)

    def sample_track(self, stream: int) -> Track:
        return Track(self.reader, SAMPLES, stream)

    def samples(self, stream: int, start: float, end: float) -> Iterator[Series]:
        return stored_samples.between(self.sample_track(stream), start, end)

    def samples_in_order(self, stream: int, start: float, end: float) -> Iterator[tuple[Series, float]]:
        """The usable samples from `start` up to `end`, in parts, each with the time that it reaches."""
        for low, high in self.sample_track(stream).slices(start, end):
            stop = min(math.nextafter(high, math.inf), end)
            yield tidy(self.samples(stream, low, high), low, stop), stop

    def ends(self, stream: int, low: float, high: float) -> Floats:
        return stored_windows.ends(self._track(stream), low, high)

    def features(self, stream: int, ends: Floats) -> Iterator[tuple[Floats, Batch]]:
        for chunk, rows in stored_windows.chosen(self._track(stream), ends) if len(ends) else ():
            yield chunk.ends[rows], Batch(self.layouts[chunk.layout], chunk.features[rows])

    def windows(self, stream: int, low: float, high: float, backwards: bool = False) -> Iterator[Answered]:
        """`backwards` gives the newest part first. Each part is in order all the same."""
        for chunk, rows in stored_windows.between(self._track(stream), low, high, backwards):
            batch = Batch(self.layouts[chunk.layout], chunk.features[rows])
            yield Answered(
                chunk.ends[rows], batch, chunk.lows[rows], chunk.highs[rows], chunk.predictions[rows]
            )

    def rule(self, number: int) -> Rule | None:
        """A rule that a stored answer names."""
        rows = self.reader.select(RULES, "id = ?", number)
        return json.loads(rows[0][1]) if rows else None

    def _track(self, stream: int) -> Track:
        return Track(self.reader, WINDOWS, stream, self.grid)

    def layout(self, change: Change, names: tuple[Hashable, ...]) -> int:
        for number in range(len(self.layouts) - 1, -1, -1):
            if self.layouts[number] is names or self.layouts[number] == names:
                self.layouts[number] = names  # so that the next comparison is quick
                return number
        change.put(LAYOUTS, len(self.layouts), json.dumps(list(map(name_state, names))).encode())
        self.layouts.append(names)
        return len(self.layouts) - 1


def _runs(ends: Floats) -> Iterator[slice]:
    """Short runs of windows in time order. Only a clock that was reset breaks that order."""
    first, times = 0, ends.tolist()
    for index in range(1, len(times)):
        if index - first == WINDOWS_PER_ROW or times[index] <= times[index - 1]:
            yield slice(first, index)
            first = index
    yield slice(first, len(times))
