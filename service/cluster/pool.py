"""The owner that passes each command to the actor that has its model."""

import asyncio
import logging
import os
from functools import partial
from typing import Self

from service.cluster import placement
from service.cluster.link import Link, check_profile
from service.cluster.messages import profile, slot_of
from service.messages.commands import Command, GetStatus, ModelStatus, Result, Retry
from service.settings import Settings
from stream_fmm import lineprotocol

_log = logging.getLogger(__name__)

_START_SECONDS = 120
_NODE_CHECK_SECONDS = 2


class Pool:
    """An `Owner` that keeps nothing, so that there can be any number of them."""

    def __init__(self, settings: Settings, actor: type) -> None:
        self._links = [
            Link(settings, slot, partial(placement.find_owner, actor, settings, slot))
            for slot in range(settings.owners)
        ]
        self._node_check = asyncio.create_task(_end_with_ray())

    @classmethod
    async def open(cls, settings: Settings, actor: type) -> Self:
        """Wait for the owners, but not for ever: the models of those that are up can be served."""
        placement.join(settings)
        if (running := placement.running_profile()) is not None:
            check_profile(profile(settings), running)
        lineprotocol.parse(b"pump,stream=a flow=1.5 1")  # The one kernel that a front end runs.
        pool = cls(settings, actor)
        _log.info("Waiting for %d owners, which need a Ray node that offers a CPU", settings.owners)
        try:
            async with asyncio.timeout(_START_SECONDS):
                for link in pool._links:
                    await link.up.wait()
        except TimeoutError:
            _log.warning("Not every owner is serving yet")
        return pool

    async def call(self, model: str, command: Command[Result], retry: Retry | None = None) -> Result:
        result: Result = await self._links[slot_of(model, len(self._links))].call(model, (command, retry))
        return result

    async def models(self) -> list[ModelStatus]:
        return list((await self.survey(GetStatus())).values())

    async def survey(self, command: Command[Result]) -> dict[str, Result]:
        """Refused while any owner is away, since a shorter list would say that its models are gone."""
        parts = await asyncio.gather(*(link.survey(command) for link in self._links))
        return {model: result for part in parts for model, result in part.items()}

    async def check(self) -> None:
        for link in self._links:
            link.check()

    def begin_stop(self) -> None:
        """The owners outlive a front end."""

    async def close(self) -> None:
        """The owners go on, for the other front ends."""
        self._node_check.cancel()
        for link in self._links:
            link.close()


async def _end_with_ray() -> None:
    """A process cannot join Ray twice, so it makes way for a new one. It holds nothing that could be lost."""
    while await asyncio.to_thread(placement.is_joined):
        await asyncio.sleep(_NODE_CHECK_SECONDS)
    _log.error("Ending, since this machine is no longer a node of Ray: start it again")
    os._exit(1)
