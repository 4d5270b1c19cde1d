"""A kind of route for the busiest requests, on which FastAPI's dependencies would cost more than the work."""

from urllib.parse import parse_qsl

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from service.inputs.http.openapi import PROBLEMS
from service.inputs.http.problems import Invalid
from service.schemas.fields import path_name


class LeanRoute(APIRoute):
    """Its function takes `call`, the names in its path, and query parameters of one value each."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in (self.methods or ()):
            return await super().handle(scope, receive, send)
        arguments = {}
        for key, segment in scope["path_params"].items():
            try:
                arguments[key] = path_name(segment)
            except ValueError as error:
                raise Invalid.at(("path", key), str(error)) from None
        query = (
            dict(parse_qsl(scope["query_string"].decode(errors="replace"))) if scope["query_string"] else {}
        )
        for field in self.dependant.query_params:
            if (name := field.name) in query:
                arguments[name], faults = field.validate(query[name], loc=("query", name))
                if faults:
                    raise Invalid(faults)
            elif field.field_info.is_required():
                raise Invalid([{"loc": ("query", name), "type": "missing"}])
        response = await self.endpoint(scope["call"], **arguments)
        await response(scope, receive, send)


def lean_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=LeanRoute, responses=PROBLEMS)
