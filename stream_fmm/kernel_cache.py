"""Where compiled kernels are kept between runs.

Numba checks only a kernel's own file, though it builds in the kernels and constants of other files. So each
module's kernels get a folder that is named after a digest of every file of ours that the module imports,
directly or not. After an edit or an upgrade they look in a new folder, and the old one is removed.
"""

import ast
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOM_BYTES = 32 * 2**20
_WRITABLE_BY_OTHERS = stat.S_IWGRP | stat.S_IWOTH


@cache
def cache_folder(module: str, chosen: str) -> Path | None:
    """The folder for a module's kernels, in `chosen` if that is not empty. None if there is no safe place."""
    if (source := _source(module)) is None:
        return None
    # Several installations can share a place, and must not remove each other's folders.
    prefix = f"{module}-{hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:8]}"
    name = f"{prefix}-{_digest(source)}"
    for place in _places(chosen):
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.mkdir(mode=0o700, exist_ok=True)
            if not _is_private(place) or not os.access(place, os.W_OK):
                continue
            if not (place / name).exists():
                for stale in place.glob(f"{prefix}-*"):
                    if stale.name != name:
                        shutil.rmtree(stale, ignore_errors=True)
                if shutil.disk_usage(place).free < _ROOM_BYTES:
                    continue
            (place / name).mkdir(exist_ok=True)
            return place / name
    return None


def _places(chosen: str) -> Iterator[Path]:
    if chosen:
        yield Path(chosen).resolve() / "stream-fmm"
    yield _PACKAGE / "__pycache__" / "kernels"
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if home.is_absolute():
        yield home.resolve() / "stream-fmm"
    with suppress(OSError):
        yield (
            Path(tempfile.gettempdir()).resolve()
            / f"stream-fmm-{os.geteuid() if os.name == 'posix' else 'kernels'}"
        )


def _is_private(place: Path) -> bool:
    """Whether no other user can put files in it, or put another folder in its stead."""
    if os.name != "posix":
        return True
    own = place.lstat()
    if not stat.S_ISDIR(own.st_mode) or own.st_uid != os.geteuid() or own.st_mode & 0o077:
        return False
    # Whoever can replace the package's own `__pycache__` can already choose the code that runs.
    return place.is_relative_to(_PACKAGE) or all(
        above.st_uid in (0, own.st_uid)
        and (above.st_mode & stat.S_ISVTX or not above.st_mode & _WRITABLE_BY_OTHERS)
        for above in map(Path.stat, place.parents)
    )


def _digest(source: Path) -> str:
    seen, unread = set(), {source}
    while unread:
        seen.add(path := unread.pop())
        unread |= _read(path)[1] - seen
    return hashlib.sha256(b"".join(_read(path)[0] for path in sorted(seen))).hexdigest()[:16]


@cache
def _read(path: Path) -> tuple[bytes, set[Path]]:
    """A file's digest, and the files of ours that it imports."""
    text = path.read_bytes()
    imported: set[Path | None] = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            imported.update(_source(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = path.parents[node.level - 1].relative_to(_PACKAGE.parent).parts if node.level else ()
            module = ".".join(filter(None, [*above, node.module]))
            imported.update(_source(f"{module}.{alias.name}") or _source(module) for alias in node.names)
    return hashlib.sha256(text).digest(), {path for path in imported if path}


@cache
def _source(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != _PACKAGE.name:
        return None
    stem = _PACKAGE.joinpath(*parts)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)
