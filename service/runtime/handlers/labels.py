"""Labels. Every stored window is learned with the newest label that holds it, after any change."""

import math
from itertools import chain

from service.messages.commands import AddLabel, ChangeLabel, DeleteLabel, ListLabels
from service.messages.errors import NotFound
from service.runtime import spans
from service.runtime.handlers.rows import check_room
from service.runtime.handlers.streams import find_or_draft, keep_if_new
from service.runtime.replies import to_json
from service.runtime.stream import Stream
from service.runtime.teaching import Lesson, note_history, teach, unteach
from service.runtime.turn import Later, Turn, handles
from service.store import labels
from service.store.chunks import Chunk
from service.store.labels import Span
from service.store.schema import LABELS
from stream_fmm.errors import InputError, LimitError
from stream_fmm.replies import LabelPage

_BEYOND_RETENTION = (
    "part of the range is past retention: its windows are no longer stored, except some that were labelled"
)


@handles(AddLabel)
async def add_label(turn: Turn, command: AddLabel) -> bytes:
    stream, ledger = find_or_draft(turn, command.stream), turn.state.ledger
    span = _checked(turn, Span(ledger.label + 1, command.start, command.end, command.label, math.inf))

    def add() -> bytes:
        # Ending an open label reaches back to the windows that straddle the new start, but no further.
        before = _read(turn, stream, span.start - 2 * spans.TOLERANCE)
        return _relabel(turn, stream, span.id, before, spans.end_open([*before, span]))

    reply = await turn.read(add)
    ledger.label = span.id
    keep_if_new(turn, stream)
    return reply


@handles(ChangeLabel)
@handles(DeleteLabel)
async def edit_label(turn: Turn, command: ChangeLabel | DeleteLabel) -> bytes:
    stream = turn.state.stream(command.stream)

    def edit() -> bytes:
        before = _read(turn, stream, -math.inf)
        edited = {span.id: spans.as_sent(span) for span in before}
        if command.id not in edited:
            raise NotFound(f"stream {stream.name!r} has no label {command.id}")
        if isinstance(command, ChangeLabel):
            edited[command.id] = _checked(turn, edited[command.id]._replace(**command.fields))
        else:
            del edited[command.id]
        return _relabel(turn, stream, command.id, before, spans.end_open(list(edited.values())))

    return await turn.read(edit)


@handles(ListLabels)
async def list_labels(turn: Turn, command: ListLabels) -> Later:
    where = (turn.resources.database, turn.state.id, turn.state.stream(command.stream).id)

    def page() -> bytes:
        found = labels.read(*where, command.start, command.end, command.after, command.limit + 1)
        shown = [span.record() for span in found[: command.limit]]
        return to_json(LabelPage(labels=shown, next=shown[-1]["id"] if len(found) > len(shown) else None))

    return Later(page)


def _read(turn: Turn, stream: Stream, start: float) -> list[Span]:
    return labels.read(turn.resources.database, turn.state.id, stream.id, start)


def _checked(turn: Turn, span: Span) -> Span:
    if span.end is not None and span.end < span.start:
        raise InputError(f"end: {span.end} is before start {span.start}; swap them, or leave `end` out")
    check_room(turn, [span.label], [])
    return spans.as_sent(span)


def _relabel(turn: Turn, stream: Stream, number: int, before: list[Span], after: list[Span]) -> bytes:
    """Go from one set of labels to another, and reply about the label with this number."""
    old, new = {span.id: span for span in before}, {span.id: span for span in after}
    changed = [key for key in old | new if key == number or old.get(key) != new.get(key)]
    reach = [spans.ends_affected(old.get(key), new.get(key), stream.aligner.window) for key in changed]
    first_end, last_end = min(first for first, _ in reach), max(last for _, last in reach)
    stale, fresh = _compare(turn, stream, before, after, first_end, last_end)
    subject = new.get(number) or old[number]
    expired = turn.stored_windows(stream).any_expired(
        *spans.ends_affected(None, subject, stream.aligner.window)
    )

    turn.act(
        stream, "edit_labels", [new[key] for key in changed if key in new], [] if number in new else [number]
    )
    for key in changed:
        if key in new:
            labels.write(turn.change, stream.id, new[key])
        else:
            turn.change.remove(LABELS, "id = ?", key)
    unteach(turn, stream, stale)
    turn.records.drop_examples(stream.id, sorted({lesson.end for lesson in stale} - fresh.keys()))
    for end in sorted(fresh):
        teach(turn, stream, *fresh[end])
    if stale or fresh:
        note_history(turn)
    outcome = {"windows": len(fresh), "unlearned": len(stale), "beyond_retention": expired}
    return to_json({**subject.record(), **outcome, "messages": [_BEYOND_RETENTION] if expired else []})


def _compare(
    turn: Turn, stream: Stream, before: list[Span], after: list[Span], first_end: float, last_end: float
) -> tuple[list[Lesson], dict[float, tuple[Chunk, Lesson]]]:
    """The lessons to unlearn, and the windows to learn by their ends. This changes nothing."""
    stored, limit = turn.stored_windows(stream), turn.settings.max_label_windows
    before, after = (
        [span for span in side if span.until + spans.TOLERANCE >= first_end and span.start <= last_end]
        for side in (before, after)
    )
    stale: list[Lesson] = []
    fresh: dict[float, tuple[Chunk, Lesson]] = {}
    seen: set[float] = set()
    for chunk in chain(stored.chunks(first_end, last_end), stored.examples(first_end, last_end, seen)):
        starts, ends = [p["start"] for p in chunk.predictions], [p["end"] for p in chunk.predictions]
        seen.update(ends)
        pairs = zip(spans.winners(before, starts, ends), spans.winners(after, starts, ends), strict=True)
        for index, (was, now) in enumerate(pairs):
            end, predicted = ends[index], chunk.predictions[index]["label"]
            if was == now or not first_end <= end <= last_end:
                continue
            if was is not None:
                stale.append(Lesson(end, was, predicted))
            if now is not None:
                fresh[end] = (chunk.only(index), Lesson(end, now, predicted))
        if len(fresh) > limit:
            raise LimitError(
                f"one request may teach {limit} windows, and this would teach more: use shorter ranges"
            )
    return stale, fresh
