"""An export as a request's body. The server keeps no file, so any front end of a cluster can take either call."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from service.inputs.http.call import ModelName, ThisCall
from service.inputs.http.openapi import raw_body
from service.inputs.upload.inward import Inward
from service.messages.errors import Refusal, Unavailable
from service.runtime.replies import to_json
from service.schemas.uploads import MOST_SAMPLES, READING_SECONDS, Uploaded, UploadLimits, UploadQuery
from stream_fmm.client import Client, ClientError

router = APIRouter(prefix="/v1", tags=["uploads"])

_FILE = raw_body("application/octet-stream", schema={"type": "string", "format": "binary"})
_Settings = Annotated[UploadQuery, Query()]

# Two files at a time bound the memory of reading, and no other request waits for these threads.
_readers = ThreadPoolExecutor(2, "upload")


@router.get("/uploads")
async def get_upload_limits(call: ThisCall) -> UploadLimits:
    most_bytes = call.front.settings.max_body_bytes
    return UploadLimits(max_bytes=most_bytes, max_samples=MOST_SAMPLES, max_reading_seconds=READING_SECONDS)


@router.post("/uploads/inspect", openapi_extra=_FILE)
async def inspect_upload(call: ThisCall, query: _Settings) -> Response:
    """How a file is read, as `stream-fmm inspect --json` tells it. Nothing is kept."""

    def inspect() -> object:
        from service.inputs.upload import reading

        return reading.inspect(call.body, query)

    return await _on_a_thread(inspect)


@router.post("/models/{model}/upload", response_model=Uploaded, openapi_extra=_FILE)
async def load_upload(call: ThisCall, model: ModelName, query: _Settings) -> Response:
    """Replay a file into a model, which is made if need be. Sending it again changes nothing."""
    transport = Inward(call.scope["gate"], call.headers.get(b"authorization"), call.front.closing)

    def load() -> object:
        from service.inputs.upload import reading

        return reading.load(call.body, query, Client(transport=transport), model)

    try:
        return await _on_a_thread(load)
    except ClientError as error:
        raise (Refusal if (error.status or 500) < 500 else Unavailable)(str(error)) from None


async def _on_a_thread(work: Callable[[], object]) -> Response:
    """The work imports the file readers itself, as they would slow every start of the server."""
    reply = await asyncio.get_running_loop().run_in_executor(_readers, lambda: to_json(work()))
    return Response(reply, media_type="application/json")
