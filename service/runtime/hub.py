"""The owner that keeps its models in this process."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from service.messages.commands import Command, Configure, GetStatus, Import, ModelStatus, Result, Retry, Write
from service.messages.errors import NotFound, Refusal, Unavailable
from service.runtime import handlers  # noqa: F401 (importing them registers them)
from service.runtime.housekeeping import Housekeeper
from service.runtime.state import ModelState, stored_names
from service.runtime.turn import Resources
from service.runtime.writer import ModelWriter, Spent, no_such_model
from service.settings import Settings
from service.store.commits import Committer
from service.store.database import Database


class Hub:
    """An `Owner` that finds each model's writer, and replaces one that is spent."""

    def __init__(self, resources: Resources, states: list[ModelState], reachable: Callable[[], bool]) -> None:
        self._resources = resources
        self._writers = {state.name: ModelWriter(resources, state) for state in states}
        self._loading: dict[str, asyncio.Task[None]] = {}
        self._housekeeper = Housekeeper(resources, self._writers, reachable)

    @classmethod
    async def open(
        cls,
        settings: Settings,
        database: Database,
        owns: Callable[[str], bool] = lambda name: True,
        reachable: Callable[[], bool] = lambda: True,
    ) -> Self:
        """Recover the stored models that it `owns`, writing nothing. It closes the database in the end.

        While it is not `reachable` by senders, their silence times no sensor out.
        """
        try:
            states = await asyncio.to_thread(_recover, settings, database, owns)
        except BaseException:
            database.close()
            raise
        return cls(Resources(settings, database, Committer(database)), states, reachable)

    async def call(self, model: str, command: Command[Result], retry: Retry | None = None) -> Result:
        if self._resources.committer.failure and (retry or isinstance(command, Write)):
            await self.check()
        while True:
            writer = self._writers.get(model) or self._blank_writer(model, command)
            if writer.spent:
                await self._reload(model)
                continue
            if writer.waiting >= self._resources.settings.max_model_requests:
                raise Unavailable(f"model {model!r} is overloaded: send the request again later")
            try:
                result: Result = await writer.execute(command, retry)
            except Spent:
                continue
            finally:
                if not writer.state.exists:
                    self._discard_if_blank(model)
            return result

    async def models(self) -> list[ModelStatus]:
        statuses = []
        for name in list(self._writers):
            with suppress(NotFound):
                statuses.append(await self.call(name, GetStatus()))
        return statuses

    async def check(self) -> None:
        if failure := self._resources.committer.failure:
            raise Unavailable(failure)

    async def close(self) -> None:
        """A clean stop leaves snapshots and no journal, so a later release has nothing to repeat."""
        resources = self._resources
        try:
            await self._housekeeper.finish()
        finally:
            await resources.committer.close()
            resources.jobs.shutdown()
            resources.lookups.shutdown()
            resources.database.close()

    def _blank_writer(self, model: str, command: Command[Result]) -> ModelWriter:
        settings = self._resources.settings
        if not isinstance(command, Configure | Import):
            raise no_such_model(model)
        if len(self._writers) >= settings.max_models:
            raise Refusal(f"the limit of {settings.max_models} models is reached: delete one first")
        self._writers[model] = ModelWriter(self._resources, ModelState(model, settings))
        return self._writers[model]

    def _discard_if_blank(self, model: str) -> None:
        writer = self._writers.get(model)
        if writer and writer.blank and model not in self._loading:
            del self._writers[model]

    async def _reload(self, model: str) -> None:
        if model not in self._loading:
            self._loading[model] = asyncio.create_task(self._load(model))
        await asyncio.shield(self._loading[model])

    async def _load(self, model: str) -> None:
        resources = self._resources
        try:
            await self._writers[model].drain()
            state = await resources.work(ModelState.load, resources.database, model, resources.settings)
            self._writers[model] = ModelWriter(resources, state)
        finally:
            del self._loading[model]


def _recover(settings: Settings, database: Database, owns: Callable[[str], bool]) -> list[ModelState]:
    # Everything made here is kept, so collections would only scan it again and again.
    gc.disable()
    try:
        return [ModelState.load(database, name, settings) for name in stored_names(database) if owns(name)]
    finally:
        gc.enable()
