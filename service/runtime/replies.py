"""Replies as JSON."""

import pydantic_core


def to_json(value: object) -> bytes:
    """JSON has no NaN or infinity, so they become null."""
    return pydantic_core.to_json(value, inf_nan_mode="null")


def json_list(items: list[bytes]) -> bytes:
    """One list from several that are JSON already, none of them empty."""
    return items[0] if len(items) == 1 else b"[%b]" % b",".join(item[1:-1] for item in items)
