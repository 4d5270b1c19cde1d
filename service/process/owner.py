"""The other kind of process: in a cluster, the Ray actor that owns the models of one slot."""

import asyncio
import gc
import logging
import math
import os
import pickle
import time
import traceback
from typing import Any

from threadpoolctl import threadpool_limits

from service.cluster.epochs import Fenced, migrating
from service.cluster.messages import Heartbeat, Request, Ticket, profile, slot_of
from service.cluster.postgres import PostgresDatabase
from service.messages.commands import Command
from service.messages.errors import StoreError, Unavailable
from service.process.tuning import start_logging, tune_process
from service.process.warmup import warm_up
from service.runtime import recovery
from service.runtime.hub import Hub
from service.settings import Settings
from service.store import schema
from stream_fmm.errors import StreamFMMError

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0


class OwnerActor:
    """Ray makes it again, with the same arguments, whenever its process or its node ends."""

    def __init__(self, settings: Settings, slot: int) -> None:
        start_logging()
        tune_process()
        threadpool_limits(1)  # Ray has loaded numpy already.
        self._settings = settings
        self._slot = slot
        self._opened: tuple[Hub, PostgresDatabase] | None = None
        self._why_closed = "it is starting"
        self._last_heartbeat = -math.inf
        self._opening = asyncio.create_task(self._open())

    async def profile(self) -> dict[str, Any]:
        return profile(self._settings)

    async def heartbeat(self) -> Heartbeat | str:
        """A heartbeat if the database confirms that this is still the owner, and otherwise what is wrong."""
        if self._opened is None:
            return self._why_closed
        hub, database = self._opened
        try:
            await asyncio.to_thread(database.confirm)
        except Fenced as error:
            _log.error("Ending, since %s", error)
            os._exit(1)  # Ray takes a gentler exit for a wish not to be restarted.
        except StoreError as error:
            self._last_heartbeat = -math.inf
            return str(error)
        self._last_heartbeat = time.monotonic()
        try:
            await hub.check()
        except Unavailable:
            return Heartbeat(database.term.epoch, self._last_heartbeat, can_write=False)
        return Heartbeat(database.term.epoch, self._last_heartbeat, can_write=True)

    async def run(self, ticket: Ticket, model: str, requests: bytes) -> bytes:
        """Each request's result or error, in order.

        Both lists come pickled, since Ray's own format would hand the kernels read-only arrays.
        """
        hub = self._admit(ticket)
        outcomes = await asyncio.gather(*(_outcome(hub, model, each) for each in pickle.loads(requests)))
        return pickle.dumps(outcomes, pickle.HIGHEST_PROTOCOL)

    async def survey(self, ticket: Ticket, command: Command[Any]) -> dict[str, Any]:
        return await self._admit(ticket).survey(command)

    async def stop(self) -> None:
        """Refuse new requests, and replace the journals with snapshots."""
        self._opening.cancel()
        opened, self._opened, self._why_closed = self._opened, None, "it was stopped"
        if opened is not None:
            await opened[0].close()

    def _admit(self, ticket: Ticket) -> Hub:
        """A request that was held up on its way may have been answered 503, and overtaken by later ones."""
        if self._opened is None or ticket.epoch != self._opened[1].term.epoch:
            raise Unavailable("the model's owner was replaced: send the request again")
        if time.monotonic() > ticket.expires:
            raise Unavailable("the request reached the model's owner too late: send it again")
        return self._opened[0]

    async def _open(self) -> None:
        await asyncio.to_thread(warm_up)
        while self._opened is None:
            try:
                self._opened = await self._recover()
            except Exception as error:
                if str(error) != self._why_closed:
                    _log.error("Cannot start: %s", error, exc_info=not isinstance(error, StreamFMMError))
                self._why_closed = str(error)
                await asyncio.sleep(_RETRY_SECONDS)
        gc.freeze()
        _log.info("Owner %d is ready, in epoch %d", self._slot, self._opened[1].term.epoch)

    async def _recover(self) -> tuple[Hub, PostgresDatabase]:
        """The epoch is raised first, so that nothing can be written behind what is then loaded."""
        settings, slot = self._settings, self._slot
        assert settings.database is not None
        database = await asyncio.to_thread(PostgresDatabase, settings.database, slot, settings.owners)
        try:
            await asyncio.to_thread(_bring_up_to_date, settings, database)
        except BaseException:
            database.close()
            raise
        return await Hub.open(settings, database, self._owns, self._is_reachable), database

    def _owns(self, model: str) -> bool:
        return slot_of(model, self._settings.owners) == self._slot

    def _is_reachable(self) -> bool:
        """Without a heartbeat, no front end sends it anything."""
        return time.monotonic() < self._last_heartbeat + self._settings.deadline_seconds


def _bring_up_to_date(settings: Settings, database: PostgresDatabase) -> None:
    assert settings.database is not None
    if schema.stored_version(database) != schema.VERSION:
        with migrating(settings.database):
            recovery.load_all(database, settings, lambda name: False)
    schema.check(database)


async def _outcome(hub: Hub, model: str, request: Request) -> Any:
    try:
        return await hub.call(model, *request)
    except StreamFMMError as error:
        return error
    except Exception:
        # A bug. Its traceback would not survive pickling, and belongs in the front end's log.
        return RuntimeError(f"the model's owner failed:\n{traceback.format_exc()}")
