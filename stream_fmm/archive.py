"""The stored form of any state: JSON and plain arrays, versioned and checksummed. It never holds code.

Layout: the magic bytes, the format version, a CRC-32 of the rest, the length of a JSON tree, that tree, and then
the bytes of each array in the order that the tree mentions them. Numbers are little-endian.
"""

import json
import math
import struct
import zlib
from typing import Any

import numpy as np

from stream_fmm.errors import FormatError

State = dict[str, Any]
"""JSON values and numeric arrays, nested freely. Keys are fixed text; users' names go in lists."""

VERSION = 2
_MAGIC = b"SFMM\r\n\x1a\n"
_PREFIX = struct.Struct("<8sIIQ")
_ARRAY = "$array"


def dumps(state: State) -> bytes:
    """Turn a state into bytes. Tuples come back as lists."""
    arrays: list[Any] = []

    def describe(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"cannot store a value of type {type(value).__name__}")
        arrays.append(np.ascontiguousarray(value, value.dtype.newbyteorder("<")))
        return {_ARRAY: [arrays[-1].dtype.str, value.shape]}

    tree = json.dumps(state, default=describe, separators=(",", ":")).encode()
    content = b"".join([tree, *arrays])
    return _PREFIX.pack(_MAGIC, VERSION, zlib.crc32(content), len(tree)) + content


def loads(data: bytes) -> State:
    """Read what `dumps` wrote, or raise `FormatError`."""
    if len(data) < _PREFIX.size or not data.startswith(_MAGIC):
        raise FormatError("this is not a stream-fmm file")
    _, version, checksum, tree_size = _PREFIX.unpack_from(data)
    if version > VERSION:
        raise FormatError(
            f"the file has format {version} and this release reads {VERSION}: upgrade stream-fmm"
        )
    if zlib.crc32(memoryview(data)[_PREFIX.size :]) != checksum:
        raise FormatError("the file is damaged or cut short: its checksum does not match")
    offset = _PREFIX.size + tree_size

    def restore(node: State) -> object:
        nonlocal offset
        if _ARRAY not in node:
            return node
        dtype, shape = node[_ARRAY]
        if np.dtype(dtype).kind not in "biuf" or min(shape, default=0) < 0:
            raise ValueError("not a numeric array")
        array = np.frombuffer(data, dtype, math.prod(shape), offset)
        offset += array.nbytes
        return array.reshape(shape).copy()

    try:
        return dict(json.loads(data[_PREFIX.size : offset], object_hook=restore))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise FormatError(f"the file is damaged: {error}") from error


def expect(value: Any, dtype: type, *shape: int) -> Any:
    """Return a stored array if it has this type and shape (-1 for any length). Kernels check no bounds."""
    fits = isinstance(value, np.ndarray) and value.dtype == dtype and value.ndim == len(shape)
    require(fits and all(wanted in (-1, length) for wanted, length in zip(shape, value.shape, strict=True)))
    return value


def require(condition: Any) -> None:
    """Refuse a state whose parts do not fit together."""
    if not condition:
        raise FormatError("the file is damaged: its parts do not fit together")
