"""Describes the bodies that routes parse for themselves, and the errors that all of them share."""

from typing import Any

from pydantic import TypeAdapter

from stream_fmm.replies import Problem

_REFERENCE = "#/components/schemas/{model}"
_JSON = "application/json"
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any text. A repeat with the same key gets the first reply and has no effect.",
    "schema": {"type": "string"},
}

KEYED_METHODS = frozenset({"POST", "PATCH", "DELETE"})

PROBLEMS: dict[int | str, dict[str, Any]] = {
    422: {"model": Problem, "description": "The request is malformed or past a limit. Nothing was changed."},
    "4XX": {"model": Problem, "description": "Not allowed, not found, conflicting or too large."},
    503: {"model": Problem, "description": "Overloaded, or the store is failing. Retry after `Retry-After`."},
}


def json_body(schema: Any, required: bool = True, **examples: Any) -> dict[str, Any]:
    """A route's `openapi_extra`. Each keyword is the name of an example."""
    described = TypeAdapter(schema).json_schema(ref_template=_REFERENCE)
    named = {name.replace("_", " "): {"value": value} for name, value in examples.items()}
    return {
        "requestBody": {"required": required, "content": {_JSON: {"schema": described, "examples": named}}}
    }


def raw_body(media_type: str, **media: Any) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: media}}}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Gather the bodies' definitions, and add what the gate does for every route."""
    components = document["components"]
    for operations in document["paths"].values():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get(_JSON, {}).get("schema", {})
            components["schemas"].update(body.pop("$defs", {}))
            if method.upper() in KEYED_METHODS:
                operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{}, {"token": []}]
    return document
