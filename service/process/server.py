"""Starts the server, and stops it cleanly."""

import logging
import socket
from typing import TYPE_CHECKING, Any

import uvloop

from service.cluster import require_extra
from service.inputs.http.access import Access
from service.messages.errors import StoreError
from service.process.tuning import start_logging, tune_process
from service.settings import Settings
from stream_fmm.errors import InputError

if TYPE_CHECKING:
    from service.messages.commands import Owner

_log = logging.getLogger(__name__)


def serve(**values: Any) -> None:
    """Run until SIGTERM or SIGINT. The arguments are fields of `Settings`, and override the environment."""
    settings = Settings(**values)
    start_logging()
    access = Access(settings)
    tune_process()
    with _bind(settings.host, settings.port) as listener:
        uvloop.run(_run(settings, access, listener))


async def open_owner(settings: Settings) -> Owner:
    if settings.ray is not None:
        require_extra()
        from service.cluster.pool import Pool
        from service.process.owner import OwnerActor

        return await Pool.open(settings, OwnerActor)

    from service.process.warmup import warm_up
    from service.runtime.hub import Hub
    from service.store.sqlite import SQLiteDatabase

    try:
        hub = await Hub.open(settings, SQLiteDatabase(settings.data_dir))
    except StoreError as error:
        raise StoreError(
            f"the store in {settings.data_dir} was refused and left as it is: {error}"
        ) from error
    warm_up()
    return hub


async def _run(settings: Settings, access: Access, listener: socket.socket) -> None:
    from service.inputs.http.call import Front
    from service.inputs.http.server import serve_http
    from service.process.duties import Duties

    duties = Duties(settings, listener.getsockname()[1])
    front = Front(settings, await open_owner(settings), duties.reports)
    try:
        async with duties.running(front.owner):
            await serve_http(front, access, listener)
    finally:
        await front.owner.close()
    _log.info("Stopped")


def _bind(host: str, port: int) -> socket.socket:
    """Bound before the slow part of the start, so that a port in use is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"cannot listen on {host}:{port} ({error.strerror}): choose another --port or --host"
        ) from None
    return listener
