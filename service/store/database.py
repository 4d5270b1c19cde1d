"""The one interface between the store's logic and a database."""

from collections.abc import Sequence
from typing import Any, Protocol

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[Any]]
"""SQL with a `?` for each parameter, and those parameters: None, int, float, ASCII text or bytes."""


class Database(Protocol):
    """Every method blocks, and raises `StoreError` when the database fails."""

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Run one query, which sees every finished `write`. Any thread may call it."""

    def write(self, statements: Sequence[Statement]) -> None:
        """Run the statements in one transaction, and return once it is synced.

        Every write of an owner passes through here, from one thread. A database that several owners share
        checks its owner's epoch inside this transaction.
        """

    def close(self) -> None:
        """Release the connections."""
