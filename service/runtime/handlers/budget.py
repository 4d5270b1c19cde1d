"""What another false-alarm budget would have changed."""

import heapq
from copy import copy
from typing import NamedTuple

import numpy as np

from service.messages.views import BudgetTrial, Flagged, TryBudget
from service.runtime.replies import to_json
from service.runtime.turn import Later, Turn, handles
from stream_fmm.alarms import Watch
from stream_fmm.alarms.condition import FLAGGED
from stream_fmm.health import Provisional
from stream_fmm.history import Answered, within
from stream_fmm.pipeline import Pipeline
from stream_fmm.teaching.examples import stack
from stream_fmm.teaching.labels import Span

_MOST_STREAMS, _MOST_WINDOWS = 50, 20_000


class _Device(NamedTuple):
    id: int
    name: str
    last_end: float
    provisional: Provisional
    spans: list[Span]


@handles(TryBudget)
async def try_budget(turn: Turn, command: TryBudget) -> Later:
    trial = _Trial(turn.state.pipeline, command.false_alarms)
    return Later(lambda: to_json(trial.run()))


class _Trial:
    """It copies what it needs of the streams heard last, so it may run on any thread."""

    def __init__(self, pipeline: Pipeline, false_alarms: float) -> None:
        model = pipeline.model
        self._history, self._needed = pipeline.history, pipeline.alarm_windows
        self._fit, self._setup, self._healthy = model.fit, model.setup, model.healthy
        self._budgets = (model.false_alarms, false_alarms)
        self._plain = model.plain
        streams = (own for own in pipeline.streams.values() if own.last_end is not None)
        self._devices = [
            _Device(own.id, own.name, own.last_end or 0.0, copy(own.provisional), list(own.spans))
            for own in heapq.nlargest(_MOST_STREAMS, streams, key=lambda own: own.watch.heard_at or 0.0)
        ]

    def run(self) -> BudgetTrial:
        totals = np.zeros((4, 3), np.int64)
        for device in self._devices:
            seconds = (_MOST_WINDOWS // len(self._devices) - 1) * (self._setup.hop or 0.0)
            if parts := list(self._history.windows(device.id, device.last_end - seconds, device.last_end)):
                totals += self._count(device, parts)
        return BudgetTrial(
            streams=len(self._devices),
            healthy=_flagged(*totals[0]),
            faulty=_flagged(*totals[1]),
            unlabelled=_flagged(*totals[2]),
            alarms=_flagged(*totals[3]),
        )

    def _count(self, device: _Device, parts: list[Answered]) -> list[list[int]]:
        """A row for each `Flagged` of the reply."""
        ends = np.concatenate([part.ends for part in parts])
        batch = stack([part.batch for part in parts], self._setup.features)
        stored = [window for part in parts for window in part.predictions]
        labelled = within(ends, device.spans)
        healthy = within(ends, [span for span in device.spans if span.key in self._healthy])
        kinds = np.array([healthy, labelled & ~healthy, ~labelled])
        columns = [[*kinds.sum(axis=1), len(ends)]]
        for budget in self._budgets:
            answers = self._fit.answer(batch, budget, device.name, device.provisional)
            flagged = np.array([answer["status"] in FLAGGED for answer in answers])
            windows = [{**old, **new, "missing": []} for old, new in zip(stored, answers, strict=True)]
            events = Watch(self._needed).observe(windows, plain=self._plain)
            columns.append([*(kinds & flagged).sum(axis=1), sum(e["change"] == "raised" for e in events)])
        return [list(row) for row in zip(*columns, strict=True)]


def _flagged(windows: int, present: int, tried: int) -> Flagged:
    return Flagged(windows=int(windows), present=int(present), tried=int(tried))
