"""The reply for a list that can also be had as a file."""

from typing import Annotated, Any

from fastapi import Query
from starlette.responses import Response

from service.messages.commands import Format, Page
from service.outputs.downloads import MEDIA_TYPES

FormatQuery = Annotated[Format, Query(description="A file has the cursor of its next page in `X-Next`.")]

FILES: dict[int | str, dict[str, Any]] = {
    200: {"content": {MEDIA_TYPES[format].partition(";")[0]: {} for format in ("csv", "parquet")}}
}
"""A route's `responses`."""


def page_response(page: Page, format: Format, name: str) -> Response:
    headers = {} if page.next is None else {"X-Next": str(page.next)}
    if format != "json":
        headers["Content-Disposition"] = f'attachment; filename="{name}.{format}"'
    return Response(page.body, headers=headers, media_type=MEDIA_TYPES[format])
