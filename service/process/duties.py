"""What one front end at a time does unasked: subscribing to MQTT, and sending notifications."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from service.messages.commands import Owner
from service.outputs.reports import Reports
from service.settings import Settings

_log = logging.getLogger(__name__)

_RESTART_SECONDS = 5

type Duty = Callable[[], Coroutine[Any, Any, None]]


class Duties:
    """Made before the slow part of the start, so that a wrong setting is reported at once.

    The clients' libraries are imported only where they are used, as they take a while.
    """

    def __init__(self, settings: Settings, port: int) -> None:
        self.reports = Reports()
        self._settings = settings
        host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
        own_url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self._base_url = (settings.public_url or own_url).rstrip("/")
        self._subscriber, self._receivers = None, []
        if settings.mqtt_url is not None:
            from service.inputs.mqtt.subscriber import Subscriber

            self._subscriber = Subscriber(settings, self.reports.mqtt)
        if settings.notify is not None:
            from service.outputs.notifications import receivers

            self._receivers = receivers(settings.notify, self.reports.notifications)

    @asynccontextmanager
    async def running(self, owner: Owner) -> AsyncIterator[None]:
        work = asyncio.create_task(self._run(owner))
        try:
            yield
        finally:
            work.cancel()
            await asyncio.wait([work])

    async def _run(self, owner: Owner) -> None:
        """In a cluster, each kind of duty is done by the front end that holds its lease."""
        duties: dict[str, Callable[[str | None], Coroutine[Any, Any, None]]] = {}
        if self._subscriber is not None:
            duties["mqtt"] = partial(self._subscribe, owner)
        if self._receivers:
            duties["notify"] = lambda store: self._notify(owner)
        async with asyncio.TaskGroup() as tasks:
            for name, duty in duties.items():
                if self._settings.database is None:
                    tasks.create_task(_keep_at(partial(duty, None)))
                else:
                    from service.cluster.lease import hold

                    tasks.create_task(_keep_at(partial(hold, self._settings.database, name, duty)))

    async def _subscribe(self, owner: Owner, store: str | None) -> None:
        assert self._subscriber is not None
        client_id = self._settings.mqtt_client_id or f"stream-fmm-{store or self._local_id()}"
        await self._subscriber.run(owner, client_id)

    async def _notify(self, owner: Owner) -> None:
        async with asyncio.TaskGroup() as tasks:
            for receiver in self._receivers:
                tasks.create_task(_keep_at(partial(receiver.run, owner, self._base_url)))

    def _local_id(self) -> str:
        """The session must outlive a container's name, and two servers must not take it from each other."""
        path = self._settings.data_dir / "mqtt-session"
        if not path.exists() or not path.stat().st_size:
            path.write_text(secrets.token_hex(6))
        return path.read_text()


async def _keep_at(duty: Duty) -> None:
    while True:
        try:
            await duty()
        except Exception:
            _log.exception("A background duty failed, and starts again")
        await asyncio.sleep(_RESTART_SECONDS)
