"""Keeping a model's fit up with its labels, on a thread, while the old fit answers."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from service.messages.errors import Damaged, NotFound, StoreError, Unavailable
from service.runtime.growth import note_growth
from service.runtime.state import MODEL_PART, ModelState
from service.runtime.turn import InTurn, Resources, Turn
from service.store.schema import FITS
from stream_fmm import archive
from stream_fmm.pipeline import Pipeline
from stream_fmm.results import Rule
from stream_fmm.teaching.refit import Progress, Refit, Refitted

_log = logging.getLogger(__name__)

_FITTING_SHARE = 0.1
"""Of the time, for the fits that open labels call for, once they are more than samples can wait for."""
_PATIENCE = 2
"""Samples wait for fits for this many times `fit_wait_seconds` in all, before that share applies."""
_RETRY_SECONDS, _STORE_RETRY_SECONDS = 5.0, 0.25
_LARGEST_STORED = 16 << 20
"""A larger fit would hold up other commits, so it waits for the next snapshot."""
_READING_SHARE = 0.2
"""Of a refit's time, about so much goes on reading examples, which recovery repeats."""


class Abandoned(Unavailable):
    """Long work was given up, as nobody needs it now."""


class Fitter:
    """Runs one refit at a time. All the changes that come during one are taken in by the next.

    A fit is `crowded` if samples came during it. After one, or after much waiting, samples no longer wait for the
    fits that they call for.
    """

    def __init__(self, resources: Resources, state: ModelState, in_turn: InTurn) -> None:
        self._crowded, self._patient_from = False, -math.inf
        self._resources, self._state, self._in_turn = resources, state, in_turn
        self._task: asyncio.Task[None] | None = None
        self._next, self._awaited = asyncio.Event(), asyncio.Event()
        self._begun: list[asyncio.Event] = []
        self._closed = False

    def start(self) -> None:
        if self._task is None and not self._closed:
            self._task = asyncio.create_task(self._keep_up())

    async def wait(self, patient: bool = False) -> None:
        """Until the fit has all that was taught so far, or for `fit_wait_seconds`."""
        stale = self._state.pipeline.stale
        if self._task is None or self._closed or not (stale or self._begun):
            return
        if stale:
            self._awaited.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(None if patient else self._resources.settings.fit_wait_seconds):
                await (self._next if stale else self._begun[-1]).wait()

    async def wait_if_quiet(self) -> None:
        """A lone sender thereby gets the same answers however fast it sends."""
        if not self._crowded and (now := time.monotonic()) >= self._patient_from:
            await self.wait()
            patience = _PATIENCE * self._resources.settings.fit_wait_seconds
            earliest = max(self._patient_from, now - patience / _FITTING_SHARE)
            self._patient_from = earliest + (time.monotonic() - now) / _FITTING_SHARE

    def close(self) -> None:
        self._closed = True
        for event in (*self._begun, self._next, self._awaited):
            event.set()

    async def _keep_up(self) -> None:
        state = self._state
        try:
            while state.pipeline.stale and not self._closed:
                rest = await self._refit()
                with suppress(TimeoutError):
                    async with asyncio.timeout(rest):
                        await self._awaited.wait()
        finally:
            self._task = None
            self._next.set()
            self._next = asyncio.Event()

    async def _refit(self) -> float:
        """Returns how long to rest. Whoever waits for a fit goes on waiting while the store cannot be read."""
        state, position = self._state, self._state.counters.sample_position
        self._awaited.clear()
        try:
            pipeline, job = await self._in_turn(self._begin)
            started = time.perf_counter()
            derived = await self._resources.fit(derive, pipeline, job, self._report)
            seconds = time.perf_counter() - started
            await self._in_turn(partial(adopt, pipeline, derived))
        except Exception as error:
            state.pipeline.model.stale = True
            if isinstance(error, StoreError) and not isinstance(error, Damaged):
                return _STORE_RETRY_SECONDS
            if not isinstance(error, Unavailable | NotFound):
                _log.exception("Model %r could not be fitted, so its last fit goes on answering", state.name)
            self._take_waiting()
            rest = _RETRY_SECONDS
        else:
            self._crowded = position != state.counters.sample_position
            rest = seconds / _FITTING_SHARE if self._crowded else 0.0
        finally:
            state.progress.pop("fit", None)
        while self._begun:
            self._begun.pop().set()
        return rest

    async def _begin(self, turn: Turn) -> tuple[Pipeline, Refit]:
        self._report(0.0)
        self._take_waiting()
        return turn.state.pipeline, turn.state.pipeline.refit_job()

    def _take_waiting(self) -> None:
        self._begun.append(self._next)
        self._next = asyncio.Event()
        self._awaited.clear()

    def _report(self, share: float) -> None:
        if self._closed:
            raise Abandoned
        self._state.progress["fit"] = share


class Derived(NamedTuple):
    """A refit's result with its rules. If the fit is new, `stored` is its row, and `seconds` the time it took."""

    refitted: Refitted
    rules: list[Rule]
    stored: bytes | None = None
    seconds: float = 0.0


def derive(pipeline: Pipeline, job: Refit, report: Progress) -> Derived:
    started, refitted = time.perf_counter(), job.run(report)
    rules = refitted.fit.rules(pipeline.model.setup.units)
    if refitted.fit is job.previous:
        return Derived(refitted, rules)
    stored = archive.dumps({"fit": refitted.fit.state(), "fitted_on": refitted.fitted_on})
    return Derived(
        refitted, rules, stored if len(stored) <= _LARGEST_STORED else b"", time.perf_counter() - started
    )


async def adopt(pipeline: Pipeline, derived: Derived, turn: Turn) -> None:
    """Rules carry over from one fit to the next, so recovery needs the very last one to give the same."""
    state = turn.state
    if state.pipeline is not pipeline:
        return
    pipeline.adopt(derived.refitted)
    state.history.uncited = {rule["id"]: rule for rule in derived.rules}
    if derived.stored is not None and not turn.resources.committer.failure:
        turn.change.put_large(FITS, derived.stored)
        state.replay_seconds[MODEL_PART] += derived.seconds * (_READING_SHARE if derived.stored else 1)
        note_growth(turn)
