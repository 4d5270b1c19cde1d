"""Results on standard output, and progress on standard error. Users' names are never taken as markup."""

import io
import json
import re
import sys
import time
from collections.abc import Sequence
from typing import Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from stream_fmm.files.recording import Recording
from stream_fmm.files.summary import (
    Section,
    Summary,
    left_out_sections,
    recording_sections,
    summarize_recording,
)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LOG_SECONDS = 5.0


class Display:
    """Progress is a bar on a terminal, and elsewhere a line at each stage and every few seconds."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        self._output = Console(width=None if sys.stdout.isatty() else 160, highlight=False)
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self._bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("", total=1)
        self._stage, self._logged = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._hide_bar()

    def progress(self, stage: str, done: float) -> None:
        if self._bar.console.is_terminal:
            self._bar.update(self._task, description=stage, completed=min(done, 0.999))
            self._bar.start()
        elif stage != self._stage or time.monotonic() > self._logged + _LOG_SECONDS:
            print(f"{stage}: {done:.0%}", file=sys.stderr)
            self._stage, self._logged = stage, time.monotonic()

    def show_recording(self, recording: Recording) -> None:
        self._show(recording_sections(summarize_recording(recording)))

    def finish(self, summary: Summary, sections: Sequence[Section] = ()) -> None:
        self._show([*left_out_sections(summary), *sections])
        if self._as_json:
            print(json.dumps(summary, indent=2))

    def _hide_bar(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _show(self, sections: list[Section]) -> None:
        self._hide_bar()
        for section in () if self._as_json else sections:
            self._output.print(_text(section.title, "bold"))
            for line in section.lines:
                self._output.print(_text(f"  {line}"), soft_wrap=True)
            if section.is_matrix:
                self._output.print(Text(_matrix(section.table)), soft_wrap=True)
            elif section.table:
                self._output.print(_table(section.table))
            self._output.print()


def _text(cell: str | int, style: str = "") -> Text:
    return Text(f"{cell:,}" if isinstance(cell, int) else _CONTROL.sub("?", cell), style)


def _table(rows: list[list[str | int]]) -> Table:
    columns = [
        Column(_text(name), justify="right" if isinstance(cell, int) else "left", overflow="fold")
        for name, cell in zip(rows[0], rows[1], strict=True)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 2))
    for row in rows[1:]:
        table.add_row(*map(_text, row))
    return table


def _matrix(rows: list[list[str | int]]) -> str:
    """Never wrapped or cut short. With many classes the columns are numbered, to keep it narrow."""
    cells = [[_text(cell).plain for cell in row] for row in rows]
    if sum(len(name) + 2 for name in cells[0]) > 70:
        cells[0][1:] = map(str, range(1, len(cells)))
        for number, row in enumerate(cells[1:], 1):
            row[0] = f"{number:>2} {row[0]}"
    first, *widths = (max(map(len, column)) + 1 for column in zip(*cells, strict=True))
    return "\n".join(
        "  " + name.ljust(first) + " ".join(map(str.rjust, counts, widths, strict=False))
        for name, *counts in cells
    )
