"""Requests, their retries and their errors."""

import random
import time
import uuid
from collections.abc import Mapping
from typing import Any, Self

import httpx
import numpy as np
from pydantic_core import from_json, to_json

from stream_fmm.errors import StreamFMMError

DEFAULT_URL = "http://127.0.0.1:8000"

_GATEWAY_STATUSES = {502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class ClientError(StreamFMMError):
    """A request failed. `status` and `code` are the server's answer, or None if it could not be reached."""

    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Connection:
    """A request that meets a lost connection or a busy server is repeated for up to `retry_seconds`.

    Its tries carry one `Idempotency-Key`, so a repeat has no second effect.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        token: str | None = None,
        *,
        timeout: float = 60.0,
        retry_seconds: float = 30.0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if token and not (token.isascii() and token.isprintable()):
            raise ClientError("the token must be printable ASCII text on one line")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        try:
            # A proxy named in the environment cannot reach this machine's server, and must not see its token.
            remote = httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1")
            self._http = httpx.Client(
                base_url=url, headers=headers, timeout=timeout, transport=transport, trust_env=remote
            )
        except httpx.InvalidURL as error:
            raise ClientError(f"the server's address is not valid: {error}") from error
        if self._http.base_url.scheme not in ("http", "https"):
            raise ClientError(f"write the server's address in full, as in {DEFAULT_URL}")
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")
        self.retry_seconds = retry_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _json(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        content = None if body is None else to_json(body, inf_nan_mode="null", fallback=_plain)
        return self._reply(self._request(method, path, content, **query))

    def _reply(self, response: httpx.Response) -> Any:
        try:
            return from_json(response.content)
        except ValueError as error:
            raise ClientError(f"{self.url} does not answer like stream-fmm", response.status_code) from error

    def _request(
        self,
        method: str,
        path: str,
        content: bytes | None = None,
        kind: str = "application/json",
        **query: Any,
    ) -> httpx.Response:
        headers = {} if content is None else {"Content-Type": kind}
        if method in ("POST", "PATCH", "DELETE"):
            headers["Idempotency-Key"] = uuid.uuid4().hex
        query = given(**query)
        deadline, backoff, repeated = time.monotonic() + self.retry_seconds, _FIRST_PAUSE, False
        while True:
            pause = backoff * random.uniform(0.5, 1.0)
            try:
                response = self._http.request(method, path, content=content, params=query, headers=headers)
            except httpx.TransportError as error:
                failure = ClientError(f"cannot reach {self.url} ({error}): is `stream-fmm serve` running?")
            else:
                status, wait = response.status_code, response.headers.get("Retry-After", "")
                # An earlier try may have deleted the thing, and lost only its reply.
                if response.is_success or (repeated and method == "DELETE" and status == 404):
                    return response
                failure = _refusal(response)
                if status not in _GATEWAY_STATUSES and not (status == 429 and wait):
                    raise failure
                pause += int(wait) if wait.isdecimal() else 0
            if time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)
            backoff, repeated = min(2 * backoff, _LONGEST_PAUSE), True


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    """What JSON can hold of a numpy array or number, or of a mapping that is not a dict."""
    if isinstance(value, Mapping):
        return dict(value)
    if (array := np.asarray(value)).dtype.kind not in "biufU":
        raise TypeError(f"cannot send {array.dtype} values: use numbers, with times in epoch seconds")
    return array.tolist()


def _refusal(response: httpx.Response) -> ClientError:
    try:
        message, code = response.json()["message"], response.json().get("code")
    except ValueError, KeyError, TypeError:
        message, code = response.reason_phrase, None
    return ClientError(f"the server answered {response.status_code}: {message}", response.status_code, code)
