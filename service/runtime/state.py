"""One model in memory, and how it is written.

What the streams share, and each stream, is now and then written whole, with the sequence number that it has
reached. Between such snapshots, samples and learned rows go into two journals. Anything rarer is written as a
snapshot at once. `service.runtime.recovery` reads it all back.
"""

import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from service.messages.errors import Conflict, NotFound
from service.runtime.alarms import AlarmLog
from service.runtime.history import StoredHistory
from service.runtime.timers import Timers, waits_of
from service.settings import Settings
from service.store.changes import JOURNAL, Change
from service.store.database import Database
from service.store.retention import Retention
from service.store.schema import MODELS, SNAPSHOTS, STREAMS, Counters
from service.store.tables import Reader
from stream_fmm import archive
from stream_fmm.errors import LimitError
from stream_fmm.model import Model
from stream_fmm.pipeline import Pipeline
from stream_fmm.replies import HistoryPoint, ModelSummary, SensorSummary
from stream_fmm.sensors import Setup
from stream_fmm.streams import Stream

MODEL_PART, STREAM_PART = PARTS = (0, 1)
"""The two journals. They are kept apart so that busy streams do not force snapshots of a large model."""

JUST_BEGUN = 0.01
"""The progress of work that has not got anywhere yet. Zero could be taken for no work."""

_PIECE_BYTES = 1 << 20
_READING_SECONDS = (3e-5, 1e-4)
_UNPACKING_SECONDS = 1e-4

_counters = attrgetter(*Counters.__slots__)


class ModelState:
    """`replay_seconds` estimates what recovery would spend on each journal, and `unsaved` are the streams in one.

    No journal needs a row of samples or windows before `saved_positions`. `wanted` is the set-up that a rebuild
    is working towards, and `backfilled` has the streams whose past has changed under it. `progress` is that of
    the rebuild or refit. While a thread changes the model, `frozen` is its summary.
    """

    def __init__(
        self,
        name: str,
        settings: Settings,
        database: Database,
        number: int | None = None,
        counters: Counters | None = None,
    ) -> None:
        self.name, self.settings, self.exists = name, settings, number is not None
        self.id = secrets.randbits(63) if number is None else number
        self.counters = counters or Counters()
        self.reader = Reader(database, self.id, name)
        self.history = StoredHistory(self.reader, self.counters, [])
        self.pipeline = Pipeline(Model(), self.history, settings.alarm_windows, eager=False)
        self.retention = Retention(self.reader)
        self.alarms = AlarmLog(self.counters, settings.alarms_kept)
        self.max_wait: float | None = None
        self.waits: dict[str, float] = {}
        self.timers: defaultdict[Stream, Timers] = defaultdict(Timers)
        self.replay_seconds = [0.0, 0.0]
        self.unsaved: set[Stream] = set()
        self.saved_positions = (0, 0)
        self.wanted: Setup | None = None
        self.backfilled: set[int] = set()
        self.progress: dict[str, float] = {}
        self.frozen: ModelSummary | None = None
        self.activity: Counter[str] = Counter()
        self.last_point: HistoryPoint | None = None

    def stream(self, name: str) -> Stream:
        if name not in self.pipeline.streams:
            raise NotFound(f"model {self.name!r} has no stream {name!r}: post samples to make it")
        return self.pipeline.streams[name]

    def require_sensors(self) -> None:
        setup = self.pipeline.model.setup
        if not (setup.sensors or setup.auto):
            raise Conflict(f"model {self.name!r} has no sensors, so it has no streams: PUT it with `sensors`")

    def check_new_stream(self) -> None:
        self.require_sensors()
        if len(self.pipeline.streams) >= (most := self.settings.max_streams):
            raise LimitError(f"the model has its limit of {most} streams: delete one first")

    def summary(self) -> ModelSummary:
        if self.frozen:
            return self.frozen
        model = self.pipeline.model
        progress = self.progress.get("rebuild", 0.0) if self.wanted else self.progress.get("fit")
        busy = progress is not None or model.stale
        return ModelSummary(
            name=self.name,
            sensors={
                name: SensorSummary(period=own.period, unit=own.unit, kind=own.kind)
                for name, own in model.sensors.items()
            },
            auto=model.setup.auto,
            window=model.window,
            hop=model.hop,
            max_wait=self.max_wait,
            normal=list(model.normal),
            false_alarms=model.false_alarms,
            learned=model.learned,
            classes=model.classes,
            rules=model.rule_count,
            theta=model.theta,
            streams=len(self.pipeline.streams),
            rebuilding=max(progress or 0.0, JUST_BEGUN) if busy else None,
            damaged=len(self.reader.damaged),
        )

    def follow_setup(self) -> None:
        self.pipeline.max_wait = self.max_wait or self.settings.max_wait
        self.waits = waits_of(self.pipeline.model.setup, self.pipeline.max_wait)

    def restart_timers(self) -> None:
        """Count every silence from now."""
        self.follow_setup()
        now = time.time()
        for stream in self.pipeline.streams.values():
            stream.watch.resume(now)
            timers = self.timers[stream]
            timers.clear()
            if timers.timed and not timers.quiet:
                timers.restart(self.waits.keys() - stream.timed_out, self.waits)

    def next_sequence(self) -> int:
        self.counters.sequence += 1
        return self.counters.sequence

    def log(self, change: Change, stream: Stream | None, seconds: float, *entry: Any) -> None:
        """Put in a journal what took so long: a stream's samples, or else rows."""
        part = self.count_replay(stream, seconds)
        change.log(part, [self.next_sequence(), stream and stream.id, *entry])

    def count_replay(self, stream: Stream | None, seconds: float) -> int:
        part = MODEL_PART if stream is None else STREAM_PART
        if stream is not None and stream not in self.unsaved:
            self.unsaved.add(stream)
            seconds += _UNPACKING_SECONDS
        self.replay_seconds[part] += seconds + _READING_SECONDS[part]
        return part

    def save_counters(self, change: Change) -> None:
        change.put(MODELS, self.name.encode(), *_counters(self.counters))

    def save_streams(self, change: Change, streams: Iterable[Stream]) -> None:
        self.counters.streams = self.pipeline.logbook.last_stream
        for stream in list(streams):
            content = stream.state() | {"timers": self.timers.get(stream, Timers()).state()}
            change.put(STREAMS, stream.id, self.counters.sequence, archive.dumps(content))
            self.unsaved.discard(stream)

    def shared_state(self) -> archive.State:
        wanted = self.wanted and self.wanted.state()
        own = {"max_wait": self.max_wait, "grids": self.history.grids, "wanted": wanted}
        return self.pipeline.state() | own

    def save_model(self, change: Change) -> None:
        sequence = self.next_sequence()
        for number, piece in enumerate(pieces(archive.dumps(self.shared_state()))):
            change.put(SNAPSHOTS, sequence, number, piece)
        self.replay_seconds[MODEL_PART] = 0.0
        self.adopt_snapshot(change, sequence)

    def save_setup(self, change: Change) -> None:
        """No journal entry may be repeated under another set-up than it had."""
        self.follow_setup()
        self.save_model(change)
        self.save_part(change, STREAM_PART)

    def save_part(self, change: Change, part: int) -> None:
        """Replace a journal with snapshots, all at once."""
        change.entries = [entry for entry in change.entries if entry[0] != part]
        if part == MODEL_PART:
            self.save_model(change)
        else:
            self.save_streams(change, self.unsaved)
            self.replay_seconds[part], self.saved_positions = 0.0, self.positions
            drop_journal(change, part, self.counters.sequence)

    @property
    def positions(self) -> tuple[int, int]:
        return self.counters.sample_position, self.counters.window_position

    def adopt_snapshot(self, change: Change, sequence: int) -> None:
        """Recover from this snapshot of the model from now on, unless a newer one overtook it."""
        current = self.counters.model_snapshot = max(sequence, self.counters.model_snapshot)
        change.remove(SNAPSHOTS, "sequence < ?", current)
        drop_journal(change, MODEL_PART, current)


def pieces(data: bytes) -> Iterator[bytes]:
    """A large snapshot is stored in pieces, so that other commits can pass between them."""
    return (data[first : first + _PIECE_BYTES] for first in range(0, len(data), _PIECE_BYTES))


def drop_journal(change: Change, part: int, last_sequence: int) -> None:
    change.remove(JOURNAL, "part = ? AND sequence <= ?", part, last_sequence)
