"""What a route is given: the request's body, already read, and the way to the owner."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from pydantic import TypeAdapter, ValidationError
from starlette.responses import Response
from starlette.types import Scope

from service.inputs.http.openapi import KEYED_METHODS
from service.inputs.http.problems import Invalid
from service.messages.commands import Command, Owner, Retry
from service.messages.errors import Refusal, TooLarge
from service.outputs.events import Feeds
from service.outputs.prometheus import Traffic
from service.outputs.reports import Reports
from service.schemas.fields import PathName
from service.settings import Settings

_INLINE_BYTES = 256 << 10
MOST_VALUES = 3_000_000
_MOST_FAULTS = 10_000


@dataclass
class Front:
    """What all requests share. `closing` is set when the server begins to stop."""

    settings: Settings
    owner: Owner
    reports: Reports
    closing: asyncio.Event = field(default_factory=asyncio.Event)
    traffic: Traffic = field(default_factory=Traffic)

    def __post_init__(self) -> None:
        self.feeds = Feeds(self.owner, self.closing)


def check_value_count(body: bytes) -> None:
    """Parsing JSON holds the interpreter lock for a time that follows the number of values, not of bytes."""
    if len(body) > 2 * MOST_VALUES and max(body.count(b","), 2 * body.count(b"[")) > MOST_VALUES:
        raise TooLarge(f"body: it has more than {MOST_VALUES} values; split it")


class Parser[Value]:
    """Goes from bytes to checked values: JSON in one step, or else by way of `decode`."""

    def __init__(self, schema: type[Value], decode: Callable[[bytes], object] | None = None) -> None:
        self._validator, self._decode = TypeAdapter(schema).validator, decode

    def __call__(self, body: bytes) -> Value:
        try:
            if self._decode:
                value: Value = self._validator.validate_python(self._decode(body))
            else:
                check_value_count(body)
                value = self._validator.validate_json(body)
        except ValidationError as error:
            if error.error_count() > _MOST_FAULTS:
                raise Refusal(
                    f"body: it has {error.error_count()} unknown fields; /docs has the form"
                ) from None
            faults = error.errors(include_url=False, include_context=False, include_input=False)
            raise Invalid(faults, within=("body",)) from None
        return value


@dataclass(slots=True)
class Call:
    """One request."""

    front: Front
    scope: Scope
    headers: dict[bytes, bytes]
    body: bytes

    async def parse[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call the function with the body; on a thread, if the body is large."""
        if len(self.body) > _INLINE_BYTES:
            return await asyncio.to_thread(function, self.body, *arguments)
        return function(self.body, *arguments)

    async def ask(self, model: str, command: Command[bytes]) -> bytes:
        key = self.headers.get(b"idempotency-key")
        retry = await self.parse(self._retry, key) if key and self.scope["method"] in KEYED_METHODS else None
        # The requests that came together are all parsed before any runs, which keeps the processor's caches warm.
        await asyncio.sleep(0)
        return await self.front.owner.call(model, command, retry)

    async def answer(self, model: str, command: Command[bytes]) -> Response:
        return Response(await self.ask(model, command), media_type="application/json")

    def _retry(self, body: bytes, key: bytes) -> Retry:
        method = self.scope["method"].removeprefix("POST").encode()  # The digests in old stores name none.
        request = sha256(b"%b%b?%b\n" % (method, self.scope["raw_path"], self.scope["query_string"]))
        request.update(body)
        return Retry(sha256(key).digest(), request.digest())


async def _this_call(request: Request) -> Call:
    call: Call = request.scope["call"]
    return call


ThisCall = Annotated[Call, Depends(_this_call)]
ModelName = Annotated[PathName, Path(description="Any text, percent-encoded.", examples=["pumps"])]
StreamName = Annotated[PathName, Path(description="Any text, percent-encoded.", examples=["pump 7"])]
