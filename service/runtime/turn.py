"""What a command has at hand while it is the only one running on its model."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from service.messages.commands import Command
from service.runtime.state import ModelState
from service.settings import Settings
from service.store.changes import Change
from service.store.commits import Channel, Committer
from service.store.database import Database

HANDLERS: dict[type[Command[Any]], Callable[..., Awaitable[Any]]] = {}
SURVEYS: dict[type[Command[Any]], Callable[..., Any]] = {}


def handles[Handler: Callable[..., Any]](command: type[Command[Any]]) -> Callable[[Handler], Handler]:
    """Register `async def handler(turn, command)` as what a command does."""
    return lambda handler: _register(HANDLERS, command, handler)


def surveys[Handler: Callable[..., Any]](command: type[Command[Any]]) -> Callable[[Handler], Handler]:
    """Register `def look(state, command)` for `Owner.survey`. It takes no turn, so a thread may be at work."""
    return lambda handler: _register(SURVEYS, command, handler)


def _register[Handler](table: dict[Any, Any], command: type[Command[Any]], handler: Handler) -> Handler:
    table[command] = handler
    return handler


@dataclass
class Chore(Command[Any]):
    """Work of the owner's own, which waits for the model's turn like any command."""

    run: Callable[[Turn], Awaitable[Any]]


@handles(Chore)
async def _do_chore(turn: Turn, chore: Chore) -> Any:
    return await chore.run(turn)


type InTurn = Callable[[Callable[[Turn], Awaitable[Any]]], Awaitable[Any]]
"""Runs a chore, and returns its result once all that it wrote is synced."""


class Later(NamedTuple):
    """A handler's result that needs only the store: a thread makes it, once the model's turn is over."""

    finish: Callable[[], Any]


class Then(NamedTuple):
    """A handler's result that is another command's, run once the fit has caught up.

    Unless it is `patient`, it waits no longer than any reply.
    """

    command: Command[Any]
    patient: bool = False


@dataclass
class Resources:
    """What all the models of an owner share. Fits and look-ups have their own threads, so neither delays jobs.

    Once `stopping` is set, no reply waits for a fit, and long work is left for the next start.
    """

    settings: Settings
    database: Database
    committer: Committer
    jobs: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(8, "job"))
    fits: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4, "fit"))
    lookups: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(2, "lookup"))
    stopping: bool = False

    async def work[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self.jobs, function, *arguments)

    async def fit[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self.fits, function, *arguments)

    async def look_up[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self.lookups, function, *arguments)


class Turn:
    """A handler checks first and changes afterwards. If it fails in between, the model is loaded again.

    A handler sets `waits` to say whether its reply is to wait for the fit, which happens after the turn.
    """

    __slots__ = ("_channel", "change", "now", "resources", "settings", "state", "waits")

    def __init__(self, resources: Resources, state: ModelState, channel: Channel) -> None:
        self.resources = resources
        self.settings = resources.settings
        self.state = state
        self.change = state.history.change = Change(state.id)
        self.now = time.time()
        self.waits: bool | None = None
        self._channel = channel

    async def run[Value](self, big: bool, function: Callable[..., Value], *arguments: Any) -> Value:
        """Run small work at once, which is cheapest, and big work on a thread, so that the loop goes on."""
        if not big:
            return function(*arguments)
        self.state.frozen = self.state.summary()
        try:
            return await self.resources.work(function, *arguments)
        finally:
            self.state.frozen = None

    async def read[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Run work that reads the store, once the store holds all that earlier commands did."""
        await self.resources.committer.synced(self._channel)
        return await self.run(True, function, *arguments)

    async def commit(self) -> None:
        """Write the change so far, so that it can be read. What follows is not atomic with it."""
        self.state.save_counters(self.change)
        written, self.change = self.change, Change(self.state.id)
        self.state.history.change = self.change
        await self.resources.committer.submit(self._channel, written)
