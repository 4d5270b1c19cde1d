"""Gathers the routes."""

import copy
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from service import dashboard
from service.inputs.http import openapi
from service.inputs.http.lean import LeanRoute
from service.inputs.http.routes import routers

_DESCRIPTION = (
    "Post samples, label a time range, and get a prediction for every window. Times are epoch seconds, or "
    "RFC 3339 text with an offset. A 2xx reply means that the effect is on disk.\n\n"
    "For a first prediction, try the first example of **Put Model**, **Post Samples** and **Post Label**, "
    "in that order, and then the second example of **Post Samples**."
)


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
    )
    for router in routers():
        if router.route_class is LeanRoute:
            app.router.routes[:0] = (
                router.routes
            )  # Routes are tried in order, and those of samples come first.
        else:
            app.include_router(router, responses=openapi.PROBLEMS)
    app.include_router(dashboard.router)
    describe = app.openapi
    app.openapi = cache(lambda: openapi.complete(copy.deepcopy(describe())))  # type: ignore[method-assign]
    return app
