"""Saving and loading, for anything that can give its state."""

import abc
import os
import tempfile
from pathlib import Path
from typing import Self

from stream_fmm import archive
from stream_fmm.archive import State
from stream_fmm.errors import FormatError


class Storable(abc.ABC):
    @abc.abstractmethod
    def state(self) -> State:
        """Everything that `from_state` needs. Later learning does not change what was returned."""

    @classmethod
    @abc.abstractmethod
    def from_state(cls, state: State) -> Self: ...

    def to_bytes(self) -> bytes:
        """The form that `save` writes, and that a server exports and imports."""
        return archive.dumps({"kind": type(self).__name__, "state": self.state()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` gave, or raise `FormatError`."""
        content = archive.loads(data)
        try:
            return cls._from_kind(content["kind"], content["state"])
        except FormatError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise FormatError(f"the file is damaged: {error!r}") from error

    @classmethod
    def _from_kind(cls, kind: str, state: State) -> Self:
        if kind != cls.__name__:
            raise FormatError(f"the file holds a {kind} and not a {cls.__name__}: use {kind}.load")
        return cls.from_state(state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file. If that fails, a file that was already there stays whole."""
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(self.to_bytes())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_bytes(Path(path).read_bytes())
