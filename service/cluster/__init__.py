"""The same service on Ray and PostgreSQL. It needs the `cluster` extra.

A command goes from a front end's `pool`, over a `link`, to the actor that owns its model. That actor,
`service.process.owner`, runs the same hub as a single process does, on the `postgres` database.
"""

from importlib.util import find_spec

from stream_fmm.errors import InputError


def require_extra() -> None:
    """Call this before importing any module of the package."""
    for name in ("ray", "psycopg", "setproctitle"):
        if find_spec(name) is None:
            raise InputError(f"a cluster needs {name}: install stream-fmm with its extra, as '.[cluster]'")
