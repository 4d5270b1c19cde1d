"""Who may use the server."""

import base64
import hmac
import ipaddress
import logging
import os
import secrets
from functools import lru_cache
from pathlib import Path
from urllib.parse import parse_qs

from service.messages.errors import Forbidden, Unauthorized
from service.settings import Settings
from stream_fmm.errors import InputError

_log = logging.getLogger(__name__)

# These hold no data.
_OPEN_PATHS = frozenset({"/", "/healthz", "/health", "/ping", "/docs", "/openapi.json", "/favicon.ico"})
_OPEN_FOLDERS = ("/assets/", "/docs/")


class Access:
    """A token guards all data. Without one, only this machine's own programs and pages are let in."""

    def __init__(self, settings: Settings) -> None:
        token = _find_token(settings)
        if token is None and not is_loopback(settings.host):
            raise InputError(
                f"refusing to listen on {settings.host} without a token: "
                "set STREAM_FMM_TOKEN or STREAM_FMM_TOKEN_FILE, or listen on 127.0.0.1"
            )
        self._token = token and token.encode()
        self._hosts = frozenset(host.lower() for host in settings.allowed_hosts)

    def check(self, path: str, headers: dict[bytes, bytes], query: bytes = b"") -> None:
        if not self._token:
            self._check_local(headers)
        elif path not in _OPEN_PATHS and not path.startswith(_OPEN_FOLDERS):
            given = _given_token(path, headers.get(b"authorization", b""), query)
            if not hmac.compare_digest(given, self._token):
                raise Unauthorized("Authorization: send `Bearer` and the server's token")

    def _check_local(self, headers: dict[bytes, bytes]) -> None:
        """A page elsewhere gives itself away by its Origin, or by its Host if its name points here."""
        host = headers.get(b"host", b"localhost").lower()
        if not _is_allowed(host, self._hosts):
            raise Forbidden("Host: use localhost, or set STREAM_FMM_TOKEN or STREAM_FMM_ALLOWED_HOSTS")
        origin = headers.get(b"origin")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
            raise Forbidden("Origin: pages from other sites may not use this server")


def _given_token(path: str, authorization: bytes, query: bytes) -> bytes:
    """Writers for InfluxDB 1 send it as their password, with any user's name."""
    scheme, _, given = authorization.partition(b" ")
    try:
        match scheme.lower():
            case b"bearer" | b"token":
                return given.strip()
            case b"basic" if path == "/write":
                return base64.b64decode(given).partition(b":")[2]
            case b"" if path == "/write":
                return parse_qs(query).get(b"p", [b""])[0]
    except ValueError:
        pass
    return b""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(maxsize=64)
def _is_allowed(header: bytes, allowed: frozenset[str]) -> bool:
    text = header.decode("latin-1")
    name, _, port = text.rpartition(":")
    host = (name if port.isdigit() else text).removeprefix("[").removesuffix("]")
    return is_loopback(host) or host in allowed


def _find_token(settings: Settings) -> str | None:
    if settings.token is not None:
        return settings.token.get_secret_value().strip() or None
    if settings.token_file is None:
        return None
    if not settings.token_file.exists():
        _make_token(settings.token_file)
    if not (token := settings.token_file.read_text().strip()):
        raise InputError(f"the token file {settings.token_file} is empty: put a token in it, or delete it")
    _log.info("The token is in %s", settings.token_file)
    return token


def _make_token(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(secrets.token_urlsafe(32) + "\n")
        file.flush()
        os.fsync(file.fileno())
