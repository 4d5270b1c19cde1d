"""The account of a reading: what was inferred, and everything that was left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(slots=True)
class LeftOut:
    """How many rows or values one reason cost, and its first case."""

    count: int
    example: str | None = None
    row: int | None = None

    def describe(self, reason: str) -> str:
        first = ", ".join(filter(None, [f"row {self.row}" if self.row else None, self.example]))
        return f"{self.count:,} × {reason}" + (f" (first: {first})" if first else "")


@dataclass(slots=True)
class Notes:
    inferred: list[str] = field(default_factory=list)
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    first_row: int | None = None
    """The file's number for the first row of the piece in hand, if the file shows rows."""

    def say(self, text: str) -> None:
        if text not in self.inferred:
            self.inferred.append(text)

    def leave_out(self, reason: str, count: int, example: str | None = None, row: int | None = None) -> None:
        if count:
            self.left_out.setdefault(reason, LeftOut(0, example, row)).count += count

    def leave_out_rows(self, reason: str, rows: pl.Series, shown: pl.Series | None = None) -> None:
        """Count the true entries of `rows`, with the first one's cell of `shown` as the example."""
        if count := int(rows.sum()):
            first = rows.arg_true()[0]
            example = None if shown is None else f"{shown.name} = {shorten(shown[first])}"
            self.leave_out(reason, count, example, self.row(first))

    def row(self, index: int) -> int | None:
        return None if self.first_row is None else self.first_row + index

    def leave_out_refused(self, reasons: Mapping[str, int], messages: list[str]) -> None:
        """Count what an aligner set aside. Its messages do not say which reason they are for."""
        for reason, count in reasons.items():
            example = messages[0] if len(reasons) == 1 and messages else None
            self.leave_out(f"samples refused: {reason.replace('_', ' ')}", count, example)


def shorten(cell: object) -> str:
    """A cell as it is quoted in a message."""
    text = "" if cell is None else str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shorten, names[:most])) + more
