"""What a command has at hand while it is the only one running on its model."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from service.messages.commands import Command
from service.runtime.learner import Learner
from service.runtime.state import ModelState
from service.runtime.stream import Stream
from service.settings import Settings
from service.store.changes import Change
from service.store.commits import Channel, Committer
from service.store.database import Database
from service.store.records import Records
from service.store.windows import StoredWindows

_Value = TypeVar("_Value")
_Handler = TypeVar("_Handler", bound=Callable[..., Awaitable[Any]])

HANDLERS: dict[type[Command[Any]], Callable[..., Awaitable[Any]]] = {}


def handles(command: type[Command[Any]]) -> Callable[[_Handler], _Handler]:
    """Register `async def handler(turn, command)` as what a command does."""

    def register(handler: _Handler) -> _Handler:
        HANDLERS[command] = handler
        return handler

    return register


@dataclass
class Chore(Command[Any]):
    """Work of the owner's own, which waits for the model's turn like any command."""

    run: Callable[[Turn], Awaitable[Any]]


@handles(Chore)
async def _do_chore(turn: Turn, chore: Chore) -> Any:
    return await chore.run(turn)


class Later(NamedTuple):
    """A handler's result that needs only the store: a thread makes it, once the model's turn is over."""

    finish: Callable[[], Any]


@dataclass
class Resources:
    """What all the models of an owner share. Look-ups have their own threads, so no long job delays them."""

    settings: Settings
    database: Database
    committer: Committer
    jobs: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(8, "job"))
    lookups: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(2, "lookup"))

    async def work(self, function: Callable[..., _Value], *arguments: Any) -> _Value:
        return await asyncio.get_running_loop().run_in_executor(self.jobs, function, *arguments)

    async def look_up(self, function: Callable[..., _Value], *arguments: Any) -> _Value:
        return await asyncio.get_running_loop().run_in_executor(self.lookups, function, *arguments)


class Turn:
    """A handler checks first and changes afterwards. If it fails in between, the model is loaded again."""

    __slots__ = ("_channel", "change", "now", "resources", "settings", "state")

    def __init__(self, resources: Resources, state: ModelState, channel: Channel) -> None:
        self.resources = resources
        self.settings = resources.settings
        self.state = state
        self.change = Change(state.id)
        self.now = time.time()
        self._channel = channel

    @property
    def records(self) -> Records:
        return Records(self.change, self.state.ledger, self.settings)

    def act(self, part: Learner | Stream, action: str, *arguments: Any) -> Any:
        return self.state.act(self.change, part, action, *arguments)

    async def run(self, big: bool, function: Callable[..., _Value], *arguments: Any) -> _Value:
        """Run small work at once, which is cheapest, and big work on a thread, so that the loop goes on."""
        return await self.resources.work(function, *arguments) if big else function(*arguments)

    async def read(self, function: Callable[..., _Value], *arguments: Any) -> _Value:
        """Run work that reads the store, once the store holds all that earlier commands did."""
        await self.resources.committer.synced(self._channel)
        return await self.resources.work(function, *arguments)

    def stored_windows(self, stream: Stream) -> StoredWindows:
        return StoredWindows(self.resources.database, self.state.id, stream.id)
