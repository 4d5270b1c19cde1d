"""The one writer of a model.

Every command goes through the same steps:

1. If it carries an Idempotency-Key that is known, return the stored reply.
2. Wait for the model's turn, and run the command's handler on the state in memory.
3. Hand its rows, journal entries and reply to the committer as one change, and end the turn.
4. Wait until that change and all earlier ones are synced. Reads and refusals wait too.
5. If it taught something, wait for the fit, so that the sender's next samples are answered by that.

If a commit fails, or a handler fails halfway, memory is ahead of the disk. The writer is then spent, and the
hub replaces it with one loaded from the store.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from service.messages.commands import AddLabel, Command, Configure, Import, Retry
from service.messages.errors import NotFound, Refusal, StoreError, Unavailable
from service.runtime.fitting import Fitter
from service.runtime.merging import Merger, can_merge
from service.runtime.replies import to_json
from service.runtime.state import PARTS, STREAM_PART, ModelState
from service.runtime.turn import HANDLERS, Chore, Later, Resources, Then, Turn
from service.store import records
from service.store.commits import Channel
from stream_fmm.errors import StreamFMMError

# Snapshots are made between requests. A journal this many times too long gets its own before the next reply.
_LONGEST_JOURNAL = 3

# In a longer run of labels with nothing between them, the command after the run waits instead, so they share fits.
_LABELS_THAT_WAIT = 3

type _Wait = Callable[[], Awaitable[None]]


class Spent(Unavailable):
    """The command was not started, and can be given to the writer that replaces this one."""


class ModelWriter:
    """Runs a model's commands one at a time."""

    def __init__(self, resources: Resources, state: ModelState) -> None:
        self.state = state
        self.waiting = 0
        self.fitter = Fitter(resources, state, self.in_turn)
        self._resources = resources
        self._channel = Channel()
        self._lock = asyncio.Lock()
        self._merger = Merger(self._run)
        self._retired = False
        self._labels_in_a_row = 0
        self._longest_replay = _LONGEST_JOURNAL * resources.settings.journal_seconds
        self._keys_in_use: dict[bytes, asyncio.Event] = {}
        if state.exists:
            self.fitter.start()

    @property
    def spent(self) -> bool:
        return self._retired or self._channel.failure is not None

    @property
    def blank(self) -> bool:
        """Its model is surely not in the store, and nobody is about to make it."""
        return not (self.state.exists or self.waiting or self._channel.unsynced or self._channel.failure)

    async def execute(self, command: Command[Any], retry: Retry | None = None) -> Any:
        self.waiting += 1
        try:
            if isinstance(command, AddLabel):
                self._labels_in_a_row += command.wait
                command = replace(command, wait=command.wait and self._labels_in_a_row <= _LABELS_THAT_WAIT)
            elif self._labels_in_a_row:
                if self._labels_in_a_row > _LABELS_THAT_WAIT:
                    await self.fitter.wait()
                self._labels_in_a_row = 0
            if retry is not None:
                return await self._run_once(command, retry)
            return await (self._merger.execute(command) if can_merge(command) else self._run(command))
        finally:
            self.waiting -= 1

    async def in_turn(self, chore: Callable[[Turn], Awaitable[Any]]) -> Any:
        return await self._run(Chore(chore))

    async def drain(self) -> None:
        """Wait until nothing that this writer began can still reach the store."""
        async with self._lock:
            self._retire()
        if not self._channel.failure:
            await self._resources.committer.synced(self._channel)

    async def _run_once(self, command: Command[Any], retry: Retry) -> Any:
        while (in_use := self._keys_in_use.get(retry.key)) is not None:
            await in_use.wait()
        finished = self._keys_in_use[retry.key] = asyncio.Event()
        try:
            known = await self._resources.look_up(records.find_reply, self.state.reader, retry.key)
            if known is None:
                return await self._run(command, retry)
            if known[0] != retry.request:
                raise Refusal(
                    "Idempotency-Key: it was already used for another request; give this one a new key"
                )
            await self.fitter.wait()
            return known[1]
        finally:
            del self._keys_in_use[retry.key]
            finished.set()

    async def _run(self, command: Command[Any], retry: Retry | None = None) -> Any:
        committer = self._resources.committer
        try:
            async with self._lock:
                result, committed, wait = await self._take_turn(command, retry)
        except StreamFMMError as error:
            if not isinstance(error, Spent):
                await committer.synced(self._channel)
            raise
        await (committed or committer.synced(self._channel))
        if wait:
            await wait()
        if isinstance(result, Then):
            await self.fitter.wait(result.patient)
            return await self._run(result.command, retry)
        return await self._resources.work(result.finish) if isinstance(result, Later) else result

    async def _take_turn(
        self, command: Command[Any], retry: Retry | None
    ) -> tuple[Any, asyncio.Future[None] | None, _Wait | None]:
        state = self.state
        if self.spent:
            raise Spent(f"model {state.name!r} is being loaded again: send the request again")
        if not state.exists and not isinstance(command, Configure | Import):
            raise no_such_model(state.name)
        turn, was_stale = Turn(self._resources, state, self._channel), state.pipeline.stale
        was_plain = state.pipeline.model.plain
        try:
            result = await HANDLERS[type(command)](turn, command)
            if state.exists and state.pipeline.model.plain != was_plain:
                # Recovery would now watch the journal's windows in another way.
                await turn.run(True, state.save_part, turn.change, STREAM_PART)
            if retry is not None and state.exists:
                # Should the server die before `Then` has run, a retry must still find the work done.
                reply = to_json(state.summary()) if isinstance(result, Then) else result
                records.add_reply(turn.change, state.counters, *retry, reply, turn.settings.idempotency_bytes)
            if turn.change and max(state.replay_seconds) > self._longest_replay and state.exists:
                await turn.run(True, self._shorten_journals, turn)
        except BaseException as error:
            if turn.change or isinstance(error, StoreError) or not isinstance(error, StreamFMMError):
                self._retire()
            raise
        finally:
            state.history.change = None
        wait: _Wait | None = self.fitter.wait if turn.waits else None
        if not state.exists:
            self._retire()
        elif state.pipeline.stale:
            self.fitter.start()
            if turn.waits is None and not (
                was_stale or isinstance(command, Chore) or isinstance(result, Then)
            ):
                wait = self.fitter.wait_if_quiet
        if not turn.change:
            return result, None, wait
        state.save_counters(turn.change)
        return result, self._resources.committer.submit(self._channel, turn.change), wait

    def _retire(self) -> None:
        self._retired = True
        self.fitter.close()

    def _shorten_journals(self, turn: Turn) -> None:
        for part in PARTS:
            if self.state.replay_seconds[part] > self._longest_replay:
                self.state.save_part(turn.change, part)


def no_such_model(name: str) -> NotFound:
    return NotFound(f"there is no model {name!r}: make it with PUT /v1/models/{{model}}")
