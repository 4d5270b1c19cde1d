"""What every request meets: access, overload, the limit on its body, and one way of failing."""

import asyncio
import logging
import time

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from service.inputs.http.access import Access
from service.inputs.http.bodies import Body, Budget
from service.inputs.http.call import Call, Front
from service.inputs.http.problems import Invalid, problem, refusal
from service.messages.errors import Unavailable
from stream_fmm.errors import StreamFMMError

_log = logging.getLogger(__name__)

_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})
_HEALTH_CHECKS = frozenset({"/healthz", "/health", "/ping"})


class Gate:
    """The ASGI application. It stands in for FastAPI's middleware, in front of FastAPI's router."""

    def __init__(self, front: Front, access: Access, app: FastAPI) -> None:
        self._front = front
        self._access = access
        self._app = app
        self._router = AsyncExitStackMiddleware(app.router.app)
        self._budget = Budget(front.settings.max_buffered_bytes)
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, replying = time.perf_counter(), False

        async def send_and_count(message: Message) -> None:
            nonlocal replying
            if not replying:
                replying = True
                self._count(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            await self._admit(scope, receive, send_and_count)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as error:
            response = _reword(_explain(error), scope)
            if not replying:
                await response(scope, receive, send_and_count)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Routes are matched before percent-decoding, so that a name may hold a slash.
        path = scope["path"] = scope["raw_path"].decode("ascii")
        front, settings, headers = self._front, self._front.settings, dict(scope["headers"])
        self._access.check(path, headers, scope["query_string"])
        limit = settings.max_import_bytes if path.endswith("/import") else settings.max_body_bytes
        with Body(self._budget, limit) as body:
            content = await body.read(receive, headers) if scope["method"] in _WITH_BODY else b""
            if self._requests - front.feeds.listeners >= settings.max_requests and path not in _HEALTH_CHECKS:
                raise Unavailable("the server is overloaded: send the request again later")
            scope["app"], scope["call"] = self._app, Call(front, scope, headers, content)
            scope["gate"] = self
            self._requests += 1
            try:
                await self._router(scope, receive, send)
            finally:
                self._requests -= 1
                del scope["call"]

    def _count(self, scope: Scope, status: int, seconds: float) -> None:
        self._front.traffic.count(scope, status, seconds)
        if self._front.settings.access_log:
            # Never the query: people put tokens there.
            _log.info("%s %s %d %.1f ms", scope["method"], scope["path"], status, 1000 * seconds)


def _reword(response: Response, scope: Scope) -> Response:
    """For the callers that would make nothing of our usual refusal."""
    if response.status_code == 503 and b"text/event-stream" in dict(scope["headers"]).get(b"accept", b""):
        # Any status but 200 stops a browser's EventSource for good. A stream that ends is tried again.
        return Response(b"retry: 2000\n\n", media_type="text/event-stream")
    if scope["path"] in ("/write", "/api/v3/write_lp"):
        body = from_json(bytes(response.body))
        response.body = to_json(body | {"error": body["message"]})
        response.headers["content-length"] = str(len(response.body))
    return response


def _explain(error: BaseException) -> Response:
    match error:
        case StreamFMMError():
            return refusal(error)
        case RequestValidationError():
            return refusal(Invalid(error.errors()))
        case HTTPException():
            return problem(
                error.status_code, f"{error.detail}; /docs lists the routes", headers=error.headers
            )
        case asyncio.CancelledError():
            return problem(503, "the server stopped before it could answer: send the request again later")
    _log.error("A request failed", exc_info=error)
    return problem(500, "the request failed inside the server, and the log says why")
