"""One destination's place in every model's log of alarm events.

An event is written in the commit that caused it, and the place moves only after a delivery. So nothing is
lost, and a kill between a delivery and its mark repeats that one.
"""

import asyncio
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from service.messages.commands import Owner
from service.messages.errors import NotFound, Unavailable
from service.messages.plant import Event, GetCursor, MarkSent, ReadOutbox

_POLL_SECONDS = 0.25


class Unsent(NamedTuple):
    model: str
    model_id: int
    events: list[Event]
    reached: int


class Outbox:
    """The store has only a digest of `destination`, which may hold a secret."""

    def __init__(self, owner: Owner, destination: str, people: bool) -> None:
        self._owner = owner
        self._destination = sha256(destination.encode()).digest()
        self._people = people
        self._reached: dict[int, int] = {}

    async def wait(self) -> list[Unsent]:
        """All that is unsent, once there is any."""
        while True:
            with suppress(Unavailable, NotFound):
                if unsent := await self._read():
                    return unsent
            await asyncio.sleep(_POLL_SECONDS)

    async def mark_sent(self, unsent: list[Unsent]) -> None:
        self._reached |= {each.model_id: each.reached for each in unsent}
        for model, model_id, _, reached in unsent:
            while True:
                try:
                    with suppress(NotFound):
                        await self._owner.call(model, MarkSent(self._destination, model_id, reached))
                    break
                except Unavailable:
                    await asyncio.sleep(_POLL_SECONDS)

    async def _read(self) -> list[Unsent]:
        unsent = []
        for model, head in (await self._owner.survey(GetCursor())).items():
            after = self._reached.get(head.model)
            if after is None or after < head.alarm:
                events, reached = await self._owner.call(
                    model, ReadOutbox(self._destination, after, self._people)
                )
                if events:
                    unsent.append(Unsent(model, head.model, events, reached))
                else:
                    self._reached[head.model] = reached
        return unsent
