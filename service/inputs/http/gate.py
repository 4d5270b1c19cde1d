"""The first thing that every request meets: access, overload and the limit on its body."""

import logging
import time

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.inputs.http import shortcut
from service.inputs.http.access import Access
from service.inputs.http.bodies import Body, Budget
from service.inputs.http.call import Call, Front
from service.inputs.http.problems import problem, refusal
from service.messages.errors import Unavailable
from stream_fmm.errors import StreamFMMError

_log = logging.getLogger(__name__)

_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})


class Gate:
    """The ASGI application. It answers the busiest routes itself, and passes the rest to FastAPI."""

    def __init__(self, front: Front, access: Access, routes: ASGIApp) -> None:
        self._front = front
        self._access = access
        self._routes = routes
        self._budget = Budget(front.settings.max_buffered_bytes)
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        # Routes are matched before percent-decoding, so that a name may hold a slash.
        path = scope["path"] = scope["raw_path"].decode("ascii")
        settings = self._front.settings
        limit = settings.max_import_bytes if path.endswith("/import") else settings.max_body_bytes
        body = Body(self._budget, limit)
        try:
            response = await self._admit(scope, receive, send, body, started)
        except StreamFMMError as error:
            response = refusal(error)
        except ClientDisconnect:
            return
        except Exception:
            _log.exception("A request failed")
            response = problem(500, "the request failed inside the server, and the log says why")
        finally:
            body.release()
        if response is not None:
            await response(scope, receive, send)
            self._note(scope, response.status_code, started)

    async def _admit(
        self, scope: Scope, receive: Receive, send: Send, body: Body, started: float
    ) -> Response | None:
        """Return the response to send, or None if FastAPI has sent one."""
        front, headers = self._front, dict(scope["headers"])
        self._access.check(scope["path"], headers)
        content = await body.read(receive, headers) if scope["method"] in _WITH_BODY else b""
        call = Call(front, scope, headers, content)
        if self._requests - front.listeners >= front.settings.max_requests and scope["path"] != "/healthz":
            raise Unavailable("the server is overloaded: send the request again later")
        self._requests += 1
        try:
            if (response := shortcut.take(call)) is not None:
                return await response
            await self._pass_on(call, receive, send, started)
            return None
        finally:
            self._requests -= 1

    async def _pass_on(self, call: Call, receive: Receive, send: Send, started: float) -> None:
        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._note(call.scope, message["status"], started)
            await send(message)

        scope = call.scope
        scope["call"] = call
        try:
            await self._routes(scope, receive, send_and_count)
        except Exception:
            # FastAPI has answered 500 already.
            _log.exception("A request failed")
        finally:
            del scope["call"]

    def _note(self, scope: Scope, status: int, started: float) -> None:
        seconds = time.perf_counter() - started
        self._front.traffic.count(scope, status, seconds)
        if self._front.settings.access_log:
            # Never the query: people put tokens there.
            _log.info("%s %s %d %.1f ms", scope["method"], scope["path"], status, 1000 * seconds)
