"""Calls the busiest routes directly, as FastAPI's routing would cost more than their work.

It takes only requests with a sound path and no query. Any other goes through FastAPI to the same function.
"""

from collections.abc import Awaitable
from functools import lru_cache

from starlette.responses import Response

from service.inputs.http.call import Call
from service.inputs.http.routes.rows import learn, predict
from service.inputs.http.routes.samples import post_samples
from service.schemas.fields import path_name


def take(call: Call) -> Awaitable[Response] | None:
    scope = call.scope
    if scope["method"] != "POST" or scope["query_string"]:
        return None
    match _names_and_route(scope["path"]):
        case ("samples", model, stream):
            scope["route_name"] = post_samples.__name__
            return post_samples(call, model, stream)
        case ("learn", model):
            scope["route_name"] = learn.__name__
            return learn(call, model)
        case ("predict", model):
            scope["route_name"] = predict.__name__
            return predict(call, model)
    return None


@lru_cache(maxsize=4_096)
def _names_and_route(path: str) -> tuple[str, ...]:
    try:
        match path.split("/"):
            case ["", "v1", "models", model, "streams", stream, route]:
                return route, path_name(model), path_name(stream)
            case ["", "v1", "models", model, route]:
                return route, path_name(model)
    except ValueError:
        pass
    return ()
