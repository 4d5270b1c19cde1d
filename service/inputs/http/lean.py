"""A kind of route for the busiest requests, on which FastAPI's dependencies would cost more than the work."""

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from service.inputs.http.openapi import PROBLEMS
from service.inputs.http.problems import Invalid
from service.schemas.fields import path_name


class LeanRoute(APIRoute):
    """Its function takes `call` and the names in its path, and any query parameter has a default."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["query_string"] or scope["method"] not in (self.methods or ()):
            return await super().handle(scope, receive, send)
        names = {}
        for key, segment in scope["path_params"].items():
            try:
                names[key] = path_name(segment)
            except ValueError as error:
                raise Invalid.at(("path", key), str(error)) from None
        response = await self.endpoint(scope["call"], **names)
        await response(scope, receive, send)


def lean_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=LeanRoute, responses=PROBLEMS)
