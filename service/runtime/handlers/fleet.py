"""A model's streams at a glance: counted, filtered, sorted and paged. It reads only their watches."""

import re
from collections import Counter
from collections.abc import Collection
from operator import attrgetter

from service.messages.views import ClassCount, FleetPage, FleetRow, ListFleet
from service.runtime.replies import to_json
from service.runtime.turn import Turn, handles
from stream_fmm.alarms import StreamStatus, Watch, describe
from stream_fmm.inputs import Label
from stream_fmm.streams import Stream
from stream_fmm.teaching.classes import class_key

_INLINE_STREAMS = 500
_WORST_FIRST: tuple[StreamStatus, ...] = ("fault", "unknown", "offline", "learning", "normal")
_NUMBER = re.compile(r"[0-9]+")


@handles(ListFleet)
async def list_fleet(turn: Turn, command: ListFleet) -> bytes:
    streams = turn.state.pipeline.streams.values()
    return to_json(await turn.run(len(streams) > _INLINE_STREAMS, fleet_page, streams, command))


def fleet_page(streams: Collection[Stream], query: ListFleet) -> FleetPage:
    watches = [stream.watch for stream in streams]
    statuses, classes = Counter(watch.status for watch in watches), Counter(map(_class, watches))
    matches = _sorted(_matching(streams, query), query)
    return FleetPage(
        streams=[_row(stream) for stream in matches[query.offset : query.offset + query.limit]],
        matched=len(matches),
        total=len(streams),
        in_alarm=sum(map(_is_in_alarm, watches)),
        statuses={status: statuses[status] for status in _WORST_FIRST},
        classes=[ClassCount(label=y, count=count) for y, count in classes.most_common() if y is not None],
    )


def _class(watch: Watch) -> Label | None:
    """What a device last was says nothing of it once it is offline."""
    return watch.label if watch.status in ("normal", "fault") else None


def _is_in_alarm(watch: Watch) -> bool:
    return watch.status not in ("normal", "learning") or bool(watch.alarms)


def _matching(streams: Collection[Stream], query: ListFleet) -> Collection[Stream]:
    if text := query.search.strip().casefold():
        streams = [stream for stream in streams if text in stream.name.casefold()]
    if query.status == "alarm":
        streams = [stream for stream in streams if _is_in_alarm(stream.watch)]
    elif query.status:
        streams = [stream for stream in streams if stream.watch.status == query.status]
    if query.label is not None:
        key = class_key(query.label)
        streams = [s for s in streams if (label := _class(s.watch)) is not None and class_key(label) == key]
    return streams


def _sorted(streams: Collection[Stream], query: ListFleet) -> list[Stream]:
    """Worst, newest or highest first, and then by name. Streams that lack the figure always come last."""
    by_name = sorted(streams, key=_natural_name, reverse=query.reverse and query.sort == "name")
    if query.sort == "name":
        return by_name
    if query.sort == "status":
        return sorted(by_name, key=_urgency, reverse=query.reverse)
    figure = attrgetter(f"watch.{query.sort}")
    known = sorted((s for s in by_name if figure(s) is not None), key=figure, reverse=not query.reverse)
    return known + [stream for stream in by_name if figure(stream) is None]


def _natural_name(stream: Stream) -> str:
    """Puts pump-2 before pump-10."""
    return _NUMBER.sub(lambda digits: digits[0].zfill(20), stream.name.casefold())


def _urgency(stream: Stream) -> tuple[bool, int]:
    return not _is_in_alarm(stream.watch), _WORST_FIRST.index(stream.watch.status)


def _row(stream: Stream) -> FleetRow:
    watch = stream.watch
    open_labels = (own.label for own in reversed(stream.ranges) if own.end is None and not own.deleted)
    return FleetRow(
        name=stream.name,
        status=watch.status,
        label=_class(watch),
        since=watch.since,
        anomaly=None if watch.status == "offline" else watch.anomaly,
        last_end=watch.last_end,
        alarms=[describe(alarm["kind"], alarm["label"], alarm["sensors"]) for alarm in watch.alarms],
        open_label=next(open_labels, None),
    )
