"""When two labels name one class, and which classes are healthy."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from stream_fmm.inputs import Label

NORMAL: tuple[Label, ...] = ("normal", "ok", "healthy", "good", "idle", "off", "stopped")

type Key = str
"""What all the spellings of one class share."""


def fold(name: str) -> str:
    """A name without the differences that typing it again would bring."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


@lru_cache(4096)
def class_key(label: Label) -> Key:
    """`leak` and `Leak ` are one class. So are 1, "1" and true, which would collide as keys in Python or JSON."""
    key = fold(label) if isinstance(label, str) else str(int(label))
    return {"true": "1", "false": "0"}.get(key, key)


def class_keys(labels: Iterable[Label]) -> frozenset[Key]:
    return frozenset(map(class_key, labels))
