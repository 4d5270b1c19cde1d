"""A typed client for the HTTP API, whose retries never apply a request twice."""

import random
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, cast
from urllib.parse import quote

import httpx
import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import from_json, to_json

from stream_fmm import replies
from stream_fmm.errors import StreamFMMError
from stream_fmm.inputs import Features, Label
from stream_fmm.results import ImbalanceReport, Prediction, Rule
from stream_fmm.scores import ScoreReport

DEFAULT_URL = "http://127.0.0.1:8000"

Column = tuple[ArrayLike, ArrayLike] | Mapping[str, ArrayLike]
"""A sensor's samples: `(times, values)`, `(first time, values)` at its period, or the API's own form."""

_GATEWAY_STATUSES = {502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class ClientError(StreamFMMError):
    """A request failed. `status` is the server's answer, or None if it could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Calls one server, and returns its JSON as dictionaries. Threads may share a client.

    A request that meets a lost connection or a busy server is repeated for up to `retry_seconds`.
    Every POST carries an `Idempotency-Key`, so a repeat has no second effect.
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

    def create_model(
        self,
        model: str,
        sensors: Mapping[str, float | Mapping[str, Any]] | None = None,
        window: float | None = None,
        hop: float | None = None,
        max_wait: float | None = None,
    ) -> replies.ModelSummary:
        """Create a model, or add sensors to it. A sensor is its period, or `{"period": ..., "unit": ...}`."""
        declared = {n: s if isinstance(s, Mapping) else {"period": s} for n, s in (sensors or {}).items()}
        body = _given(sensors=declared or None, window=window, hop=hop, max_wait=max_wait)
        return cast(replies.ModelSummary, self._json("PUT", _path(model), body))

    def model(self, model: str) -> replies.ModelSummary:
        return cast(replies.ModelSummary, self._json("GET", _path(model)))

    def models(self) -> list[replies.ModelSummary]:
        return list(self._json("GET", "/v1/models")["models"])

    def delete_model(self, model: str) -> None:
        self._request("DELETE", _path(model))

    def send(
        self, model: str, stream: str, sensors: Mapping[str, Column], complete_until: float | None = None
    ) -> replies.SamplesReply:
        """Send samples, and get the predictions for the windows that they close."""
        body = _given(sensors={n: _column(c) for n, c in sensors.items()}, complete_until=complete_until)
        return cast(
            replies.SamplesReply, self._json("POST", _path(model, "streams", stream, "samples"), body)
        )

    def label(
        self, model: str, stream: str, start: float, end: float | None, label: Label
    ) -> replies.LabelReply:
        """Label a range of time. With no end, it lasts until the stream's next label."""
        body = _given(start=start, end=end, label=label)
        return cast(replies.LabelReply, self._json("POST", _path(model, "streams", stream, "labels"), body))

    def labels(self, model: str, stream: str) -> Iterator[replies.LabelRecord]:
        return self._pages(_path(model, "streams", stream, "labels"), "labels")

    def delete_label(self, model: str, stream: str, label_id: int) -> None:
        self._request("DELETE", _path(model, "streams", stream, "labels", str(label_id)))

    def predictions(
        self, model: str, stream: str, start: float | None = None, end: float | None = None
    ) -> Iterator[replies.WindowPrediction]:
        return self._pages(
            _path(model, "streams", stream, "predictions"), "predictions", start=start, end=end
        )

    def stream(self, model: str, stream: str) -> replies.StreamSummary:
        return cast(replies.StreamSummary, self._json("GET", _path(model, "streams", stream)))

    def streams(self, model: str) -> Iterator[replies.StreamSummary]:
        return self._pages(_path(model, "streams"), "streams")

    def learn(self, model: str, rows: Sequence[Features], labels: Sequence[Label]) -> int:
        body = [{"x": x, "y": y} for x, y in zip(rows, labels, strict=True)]
        return int(self._json("POST", _path(model, "learn"), body)["learned"])

    def predict(self, model: str, rows: Sequence[Features], explain: bool = False) -> list[Prediction]:
        return list(self._json("POST", _path(model, "predict"), [{"x": x} for x in rows], explain=explain))

    def rules(self, model: str, limit: int | None = None) -> list[Rule]:
        return list(self._json("GET", _path(model, "rules"), limit=limit)["rules"])

    def imbalance(self, model: str) -> ImbalanceReport:
        return cast(ImbalanceReport, self._json("GET", _path(model, "imbalance")))

    def metrics(self, model: str) -> ScoreReport:
        return cast(ScoreReport, self._json("GET", _path(model, "metrics")))

    def alarms(self, model: str, stream: str | None = None) -> list[replies.Alarm]:
        return list(self._json("GET", _path(model, "alarms"), stream=stream)["alarms"])

    def export_model(self, model: str) -> bytes:
        return self._request("GET", _path(model, "export")).content

    def import_model(self, model: str, data: bytes) -> replies.ModelSummary:
        """Install what `export_model`, `Model.save` or `stream-fmm evaluate --save` wrote."""
        response = self._request("POST", _path(model, "import"), data, "application/octet-stream")
        return cast(replies.ModelSummary, response.json())

    def _pages(self, path: str, key: str, **query: Any) -> Iterator[Any]:
        while True:
            page = self._json("GET", path, **query)
            yield from page[key]
            if page["next"] is None:
                return
            query["after"] = page["next"]

    def _json(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        content = None if body is None else to_json(body, inf_nan_mode="null", fallback=_plain)
        response = self._request(method, path, content, **_given(**query))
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
        if method == "POST":
            headers["Idempotency-Key"] = uuid.uuid4().hex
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
                failure = ClientError(f"the server answered {status}: {_complaint(response)}", status)
                if status not in _GATEWAY_STATUSES and not (status == 429 and wait):
                    raise failure
                pause += int(wait) if wait.isdecimal() else 0
            if time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)
            backoff, repeated = min(2 * backoff, _LONGEST_PAUSE), True


def _path(*names: str) -> str:
    # Dots are escaped too, or the names "." and ".." would be taken as steps in the path.
    return "/v1/models/" + "/".join(quote(name, safe="").replace(".", "%2E") for name in names)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _column(column: Column) -> Mapping[str, ArrayLike]:
    if isinstance(column, Mapping):
        return column
    times, values = column
    return {"t0" if np.ndim(times) == 0 else "t": times, "v": values}


def _plain(value: Any) -> Any:
    """What JSON can hold of a numpy array or number, or of a mapping that is not a dict."""
    if isinstance(value, Mapping):
        return dict(value)
    if (array := np.asarray(value)).dtype.kind not in "biufU":
        raise TypeError(f"cannot send {array.dtype} values: use numbers, with times in epoch seconds")
    return array.tolist()


def _complaint(response: httpx.Response) -> str:
    try:
        return str(response.json()["message"])
    except ValueError, KeyError, TypeError:
        return response.reason_phrase
