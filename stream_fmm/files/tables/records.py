"""JSON lines and JSON documents. Nested objects give columns such as `energy.power`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched, chain
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from stream_fmm import column_names as names
from stream_fmm.files.notes import Notes, shorten
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.tables.base import HEAD_ROWS, MAX_CELLS, MAX_COLUMNS, Table, quoted_if_a_pattern
from stream_fmm.files.tables.text import blocks, decode
from stream_fmm.files.tables.typed import table_of

SOURCE = "source file"
"""The column that names the file to which a labelling tool's range belongs."""
_NOT_LABELS = ("predictions", "drafts")
_LONGEST_LIST = 64
_MAX_DOCUMENT_BYTES = 256 << 20

type Record = dict[str, Any]


def open_json(path: Path, options: Options, notes: Notes, labels: bool) -> Table:
    documents = _documents(path, options, notes)
    if labels:
        tasks = [
            task for document in documents for task in (document if type(document) is list else [document])
        ]
        return table_of("JSON", _frame(ranges_in(tasks) or chain.from_iterable(map(_records, tasks))).lazy())
    frame = _frame(chain.from_iterable(map(_records, documents)))
    table = table_of("JSON", frame.lazy())
    late = [cells.name for cells in table.head if not cells.count()]
    table.head = pl.concat(
        [table.head, *(frame.drop_nulls(name).head(HEAD_ROWS // len(late)) for name in late)]
    )
    table.first_row = None
    return table


def ranges_in(tasks: Iterable[Any]) -> list[Record]:
    """Every object with a start that is nested in a labelling tool's tasks, unless it is a guess or was cancelled."""

    def walk(node: Any) -> Iterator[Record]:
        if isinstance(node, dict) and not node.get("was_cancelled"):
            if names.matching(node, names.START) and names.matching(node, names.END):
                yield {"label" if key.endswith("labels") else key: cell for key, cell in _flat(node).items()}
            else:
                yield from walk([child for key, child in node.items() if key not in _NOT_LABELS])
        for child in node if isinstance(node, list) else ():
            yield from walk(child)

    found = []
    for task in filter(lambda task: isinstance(task, dict), tasks):
        texts = (cell for cell in _flat(task).values() if isinstance(cell, str))
        source = next((text for text in texts if text.lower().endswith((".csv", ".tsv", ".json"))), None)
        found += [own | {SOURCE: source} for own in walk(task)]
    return found


def parsed(cell: Any) -> Any:
    """What a cell holds, if that is JSON text, as a broker's log has its payloads."""
    with suppress(ValueError):
        return from_json(cell) if isinstance(cell, str) and cell.startswith(('{"', "[{")) else cell
    return cell


def _documents(path: Path, options: Options, notes: Notes) -> Iterator[Any]:
    """The whole file if it is one document, and otherwise each line."""
    complaint, sound, bad = "it is past 256 MiB", 0, Notes()
    if path.stat().st_size <= _MAX_DOCUMENT_BYTES:
        whole = b"".join(block for block, _ in blocks(path, options.encoding, longest=_MAX_DOCUMENT_BYTES))
        try:
            yield from_json(whole)
            return
        except ValueError as error:
            complaint = str(error)
    lines = (line for block, _ in blocks(path, options.encoding) for line in decode(block).split("\n"))
    for number, line in enumerate(lines, 1):
        if isinstance(document := parsed(line := line.strip().removesuffix(",")), dict | list):
            sound += 1
            yield document
        elif line:
            bad.leave_out("lines that are not JSON", 1, shorten(line), number)
    if sound <= sum(case.count for case in bad.left_out.values()):
        raise FileError(f"it is neither JSON lines nor one JSON document that can be read: {complaint}")
    notes.left_out |= bad.left_out


def _records(node: Any) -> Iterator[Record]:
    """An object's longest list of objects gives the rows, which share its plain fields."""
    for child in node if isinstance(node, list) else ():
        yield from _records(child)
    if isinstance(node, dict):
        lists = [own for own in node.values() if type(own) is list and own and type(own[0]) is dict]
        if lists:
            shared = {key: cell for key, cell in node.items() if not isinstance(cell, dict | list)}
            yield from (shared | record for record in _records(max(lists, key=len)))
        else:
            yield _flat(node)


def _flat(node: Any, prefix: str = "") -> Record:
    flat: Record = {}
    for key, cell in node.items() if type(node) is dict else enumerate(node[:_LONGEST_LIST]):
        cell = parsed(cell) if type(cell) is str and cell[:1] in "{[" else cell
        cell = cell[0] if type(cell) is list and len(cell) == 1 else cell
        if type(cell) in (dict, list):
            flat |= _flat(cell, f"{prefix}{key}.")
        elif cell is not None:
            flat[f"{prefix}{key}"] = cell
    return flat


def _frame(records: Iterable[Record]) -> pl.DataFrame:
    """A column is of floats if all its cells are numbers, and otherwise of text."""
    frames, keys, rows = [pl.DataFrame()], set[str](), 0
    for batch in batched(filter(None, records), HEAD_ROWS, strict=False):
        own = dict.fromkeys(chain.from_iterable(batch))
        keys, rows = keys | own.keys(), rows + len(batch)
        if len(keys) > MAX_COLUMNS or len(keys) * rows > MAX_CELLS:
            raise FileError(f"it is past {MAX_COLUMNS:,} different keys or {MAX_CELLS:,} cells: split it")
        frames.append(
            pl.DataFrame(
                {quoted_if_a_pattern(key): _column([record.get(key) for record in batch]) for key in own}
            )
        )
    return pl.concat(frames, how="diagonal_relaxed")


def _column(cells: list[Any]) -> pl.Series:
    if set(map(type, cells)) <= {int, float, type(None)}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
