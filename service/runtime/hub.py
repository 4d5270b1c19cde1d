"""The owner that keeps its models in this process."""

import asyncio
from collections.abc import Callable
from typing import Self

from service.messages.commands import Command, Configure, GetStatus, Import, ModelStatus, Retry, Write
from service.messages.errors import Refusal, Unavailable
from service.runtime import handlers, recovery  # noqa: F401 (importing the handlers registers them)
from service.runtime.housekeeping import Housekeeper
from service.runtime.state import ModelState
from service.runtime.turn import SURVEYS, Resources
from service.runtime.writer import ModelWriter, Spent, no_such_model
from service.settings import Settings
from service.store.commits import Committer
from service.store.database import Database


class Hub:
    """An `Owner` that finds each model's writer, and replaces one that is spent."""

    def __init__(self, resources: Resources, states: list[ModelState], reachable: Callable[[], bool]) -> None:
        self._resources = resources
        self._writers = {state.name: ModelWriter(resources, state) for state in states if state.exists}
        self._loading: dict[str, asyncio.Task[None]] = {}
        self._housekeeper = Housekeeper(resources, self._writers, reachable)
        for state in states:
            if not state.exists:
                self._housekeeper.purge(state)

    @classmethod
    async def open(
        cls,
        settings: Settings,
        database: Database,
        owns: Callable[[str], bool] = lambda name: True,
        reachable: Callable[[], bool] = lambda: True,
    ) -> Self:
        """Recover the stored models that it `owns`, which needs no write. It closes the database in the end.

        While it is not `reachable` by senders, their silence times no sensor out.
        """
        try:
            states = await asyncio.to_thread(recovery.load_all, database, settings, owns)
        except BaseException:
            database.close()
            raise
        hub = cls(Resources(settings, database, Committer(database)), states, reachable)
        await asyncio.gather(*(writer.fitter.wait() for writer in hub._writers.values()))
        return hub

    async def call[Result](self, model: str, command: Command[Result], retry: Retry | None = None) -> Result:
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

    async def survey[Result](self, command: Command[Result]) -> dict[str, Result]:
        for name, writer in list(self._writers.items()):
            if writer.spent and self._writers.get(name) is writer and not writer.state.counters.deleted:
                await self._reload(name)
        look = SURVEYS[type(command)]
        return {name: look(own.state, command) for name, own in self._writers.items() if own.state.exists}

    async def models(self) -> list[ModelStatus]:
        return list((await self.survey(GetStatus())).values())

    async def check(self) -> None:
        if failure := self._resources.committer.failure:
            raise Unavailable(failure)

    def begin_stop(self) -> None:
        self._resources.stopping = True
        for writer in self._writers.values():
            writer.fitter.close()

    async def close(self) -> None:
        """A clean stop leaves snapshots and no journal, so a later release has nothing to repeat."""
        resources = self._resources
        self.begin_stop()
        try:
            await self._housekeeper.finish()
            await asyncio.gather(*(own.drain() for own in self._writers.values()), return_exceptions=True)
        finally:
            await resources.committer.close()
            for pool in (resources.jobs, resources.lookups, resources.fits):
                pool.shutdown(cancel_futures=True)
            resources.database.close()

    def _blank_writer[Result](self, model: str, command: Command[Result]) -> ModelWriter:
        settings = self._resources.settings
        if not isinstance(command, Configure | Import):
            raise no_such_model(model)
        if len(self._writers) >= settings.max_models:
            raise Refusal(f"the limit of {settings.max_models} models is reached: delete one first")
        self._writers[model] = ModelWriter(
            self._resources, ModelState(model, settings, self._resources.database)
        )
        return self._writers[model]

    def _discard_if_blank(self, model: str) -> None:
        writer = self._writers.get(model)
        if writer and writer.blank and model not in self._loading:
            del self._writers[model]
            if writer.state.counters.deleted:
                self._housekeeper.purge(writer.state)

    async def _reload(self, model: str) -> None:
        if model not in self._loading:
            self._loading[model] = asyncio.create_task(self._load(model))
        await asyncio.shield(self._loading[model])

    async def _load(self, model: str) -> None:
        resources, old = self._resources, self._writers[model]
        try:
            await old.drain()
            state = await resources.work(recovery.load, resources.database, resources.settings, model)
            if old.state.counters.deleted and state.id != old.state.id:
                self._housekeeper.purge(old.state)
            writer = ModelWriter(resources, state)
            await writer.fitter.wait()
            self._writers[model] = writer
        finally:
            del self._loading[model]
