"""How every refusal becomes a reply: a status, and JSON that names the field and the fix."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from itertools import islice
from typing import Any, Self

from pydantic_core import to_json
from starlette.responses import Response

from service.messages.errors import Refusal
from stream_fmm.errors import NotFoundError, SplitError, StreamFMMError
from stream_fmm.replies import FieldProblem, Problem

_FAULTS_SHOWN = 10
_LONGEST_STEP = 300
_FIXES = {
    "missing": "this field is required: add it",
    "extra_forbidden": "there is no such field: check its spelling, or remove it",
    "dict_type": "give a JSON object",
    "list_type": "give a JSON array",
}
_CODES = {422: "invalid", 413: "too_large", 503: "unavailable"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Invalid(Refusal):
    """Faults in a request's fields. What was sent is never repeated, as it may be huge or not be JSON."""

    def __init__(self, errors: Iterable[Mapping[str, Any]], within: tuple[str, ...] = ()) -> None:
        self.detail = [_describe(error, within) for error in islice(errors, _FAULTS_SHOWN)]
        super().__init__("; ".join(f"{_field(fault['loc'])}: {fault['msg']}" for fault in self.detail))

    @classmethod
    def at(cls, location: Iterable[str | int], message: str) -> Self:
        return cls([{"loc": location, "type": "invalid", "msg": message}])


def _describe(error: Mapping[str, Any], within: tuple[str, ...]) -> FieldProblem:
    steps = [step[:_LONGEST_STEP] if isinstance(step, str) else step for step in (*within, *error["loc"])]
    return FieldProblem(
        loc=steps, msg=_FIXES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    )


def _field(steps: list[str | int]) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps[1:] or steps)
    return path.removeprefix(".")


def refusal(error: StreamFMMError) -> Response:
    """The library's errors are all about the input."""
    if isinstance(error, SplitError):
        return problem(422, str(error), code="too_large")
    detail = error.detail if isinstance(error, Invalid) else None
    status = error.status if isinstance(error, Refusal) else 404 if isinstance(error, NotFoundError) else 422
    return problem(status, str(error), detail)


def problem(
    status: int,
    message: str,
    detail: list[FieldProblem] | None = None,
    headers: Mapping[str, str] | None = None,
    code: str | None = None,
) -> Response:
    body = Problem(code=code or _CODES.get(status) or HTTPStatus(status).name.lower(), message=message)
    if detail:
        body["detail"] = detail
    return Response(
        to_json(body), status, {**_HEADERS.get(status, {}), **(headers or {})}, "application/json"
    )
