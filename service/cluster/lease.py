"""Chooses the one front end that does a duty, with an advisory lock that lasts as long as its session.

PostgreSQL ends a session that has been idle for `_LEASE_SECONDS`, which frees the lock of a front end that is
frozen or cut off. The holder gives up sooner than that whenever it cannot show that its session is alive.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import psycopg
from pydantic import SecretStr

from service.cluster.connections import parameters

_log = logging.getLogger(__name__)

_LEASE_SECONDS = 10
_RENEW_SECONDS = 1
_ANSWER_SECONDS = 4


async def hold(address: SecretStr, name: str, duty: Callable[[str], Coroutine[Any, Any, None]]) -> None:
    """Run `duty`, given the store's id, whenever this front end has the lease. It ends when cancelled."""
    while True:
        with suppress(psycopg.Error, TimeoutError):
            connection = await psycopg.AsyncConnection.connect(autocommit=True, **parameters(address))
            try:
                await _serve(connection, name, duty)
            finally:
                await connection.close()
        await asyncio.sleep(_RENEW_SECONDS)


async def _serve(
    connection: psycopg.AsyncConnection[Any], name: str, duty: Callable[[str], Coroutine[Any, Any, None]]
) -> None:
    await connection.execute(f"SET idle_session_timeout = '{_LEASE_SECONDS}s'")
    query = "SELECT store FROM pool WHERE pg_try_advisory_lock(hashtextextended(store || %s, 0))"
    while not (row := await (await connection.execute(query, (name,))).fetchone()):
        await asyncio.sleep(_RENEW_SECONDS)
    _log.info("This front end now has the duty %r", name)
    work = asyncio.create_task(duty(row[0]))
    renewal: asyncio.Task[Any] | None = None
    try:
        while not (await asyncio.wait([work], timeout=_RENEW_SECONDS))[0]:
            # Cancelling a query waits for the server, so the duty must be stopped before that is tried.
            renewal = asyncio.create_task(connection.execute("SELECT 1"))
            if not (await asyncio.wait([renewal], timeout=_ANSWER_SECONDS))[0]:
                raise TimeoutError
            renewal.result()
        work.result()
    finally:
        _log.info("This front end gives up the duty %r", name)
        for task in filter(None, (work, renewal)):
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
