"""Puts the front end together."""

import copy
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.responses import Response

from service import dashboard
from service.inputs.http import openapi
from service.inputs.http.access import Access
from service.inputs.http.call import Front
from service.inputs.http.gate import Gate
from service.inputs.http.problems import Invalid, problem, refusal
from service.inputs.http.routes import routers
from stream_fmm.errors import StreamFMMError

_DESCRIPTION = (
    "Post samples, label a time range, and get a prediction for every window. Times are epoch seconds, or "
    "RFC 3339 text with an offset. A 2xx reply means that the effect is on disk."
)


def create_app(front: Front, access: Access) -> Gate:
    return Gate(front, access, create_routes())


def create_routes() -> FastAPI:
    app = FastAPIOffline(
        title="stream-fmm",
        version=version("stream-fmm"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/files",
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            StreamFMMError: _refuse,
            RequestValidationError: _refuse_fields,
            HTTPException: _no_route,
        },
    )
    for router in routers():
        app.include_router(router, responses=openapi.PROBLEMS)
    app.include_router(dashboard.router)
    describe = app.openapi
    app.openapi = cache(lambda: openapi.complete(copy.deepcopy(describe())))  # type: ignore[method-assign]
    return app


async def _refuse(request: Request, error: StreamFMMError) -> Response:
    return refusal(error)


async def _refuse_fields(request: Request, error: RequestValidationError) -> Response:
    return refusal(Invalid(error.errors()))


async def _no_route(request: Request, error: HTTPException) -> Response:
    return problem(error.status_code, f"{error.detail}; /docs lists the routes", headers=error.headers)
