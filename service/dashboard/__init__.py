"""The dashboard's pages and scripts. They hold no data: the browser reads that from the HTTP API."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

_FOLDER = Path(__file__).parent / "assets"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

# Scripts come only from this server. Plotly writes its own style sheet into the page.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def _plotly_script() -> Path:
    """Found without importing plotly, which would slow the server's start."""
    package = find_spec("plotly")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


_PLOTLY = "plotly.min.js"
_ASSETS = {
    path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES
} | {_PLOTLY: _plotly_script()}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return await asset("index.html")


@router.get("/assets/{name:path}")
async def asset(name: str) -> FileResponse:
    """The name is looked up in a fixed table, so it never becomes a path."""
    if name not in _ASSETS:
        raise HTTPException(404, "the dashboard has no such file")
    # Our own files are small and must change together at an upgrade; plotly's is 5 MB.
    caching = {"Cache-Control": "max-age=86400" if name == _PLOTLY else "no-cache"}
    path = _ASSETS[name]
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS | caching)
