"""Single rows that arrive together are learned, or predicted, as one list. A turn costs far more than a row."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeGuard

from service.messages.commands import Command, Learn, Predict
from stream_fmm.errors import InputError

MOST_ROWS = 64


@dataclass
class Merged(Command[list[bytes]]):
    """Commands of one type, with a row each and the same features. The result has a reply for each."""

    close: Callable[[Merged], None]
    commands: list[Any] = field(default_factory=list)
    replies: asyncio.Task[list[bytes]] = field(init=False)

    async def gather(self) -> list[Any]:
        """Let the requests that are ready to run join, and then no more."""
        await asyncio.sleep(0)
        self.close(self)
        return self.commands


def can_merge(command: Command[Any]) -> TypeGuard[Learn | Predict]:
    if isinstance(command, Predict):
        return command.single and not command.explain
    return isinstance(command, Learn) and len(command.rows) == 1


class Merger:
    """`run` gives a command its turn."""

    def __init__(self, run: Callable[[Command[Any]], Awaitable[Any]]) -> None:
        self._run = run
        self._open: dict[Hashable, Merged] = {}

    async def execute(self, command: Learn | Predict) -> Any:
        key = (isinstance(command, Learn), *command.rows[0])
        if (merged := self._open.get(key)) is None or len(merged.commands) == MOST_ROWS:
            merged = self._begin(key)
        place = len(merged.commands)
        merged.commands.append(command)
        try:
            return (await asyncio.shield(merged.replies))[place]
        except InputError:
            # One bad row refuses a whole list, and must not cost the other senders theirs.
            return await self._run(command)

    def _begin(self, key: Hashable) -> Merged:
        def close(merged: Merged) -> None:
            if self._open.get(key) is merged:
                del self._open[key]

        async def run() -> Any:
            try:
                return await self._run(merged)
            finally:
                close(merged)

        merged = self._open[key] = Merged(close)
        # An eager start takes its place in the queue before any later command does.
        merged.replies = asyncio.Task(run(), eager_start=True)
        return merged
