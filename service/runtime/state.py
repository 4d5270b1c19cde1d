"""One model in memory, and how it is written and recovered.

The learner and each stream are separate parts. What is done to a part goes into a journal, and now and then
the part is written whole, with the sequence number that it has reached. Recovery loads these snapshots and
repeats the later entries. Nothing is predicted again, and no part's recovery depends on another's.
"""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self

from service.messages.errors import NotFound, StoreError
from service.runtime.learner import Learner
from service.runtime.stream import Stream
from service.settings import Settings
from service.store.changes import Change
from service.store.database import Database
from service.store.schema import JOURNAL, LEARNERS, MODELS, STREAMS, Ledger
from stream_fmm import archive
from stream_fmm.replies import HistoryPoint, ModelSummary, SensorSummary

LEARNER_BOOK, STREAM_BOOK = BOOKS = (0, 1)
"""The two journals. They are kept apart so that busy streams do not force snapshots of a large learner."""

_PIECE_BYTES = 1 << 20
_DECODING_SECONDS = 3e-5
_UNPACKING_SECONDS = 1e-4
_SHORTEST_WAIT = 60.0
_PERIODS_WAITED = 3

_counters = attrgetter(*Ledger.__slots__)


@dataclass(eq=False)
class ModelState:
    """`debts` estimates the seconds that recovery would spend on each journal."""

    name: str
    settings: Settings
    id: int = field(default_factory=lambda: secrets.randbits(63))
    ledger: Ledger = field(default_factory=Ledger)
    learner: Learner = field(default_factory=Learner)
    streams: dict[str, Stream] = field(default_factory=dict)
    exists: bool = False
    debts: list[float] = field(default_factory=lambda: [0.0, 0.0])
    unsaved: set[Stream] = field(default_factory=set)
    waits: dict[str, float] = field(default_factory=dict)
    activity: Counter[str] = field(default_factory=Counter)
    last_point: HistoryPoint | None = None

    def stream(self, name: str) -> Stream:
        if name not in self.streams:
            raise NotFound(f"model {self.name!r} has no stream {name!r}: post samples to make it")
        return self.streams[name]

    def summary(self) -> ModelSummary:
        model = self.learner.model
        return ModelSummary(
            name=self.name,
            sensors={name: SensorSummary(period=s.period, unit=s.unit) for name, s in model.sensors.items()},
            window=model.window,
            hop=model.hop,
            max_wait=self.learner.max_wait,
            learned=model.learned,
            classes=model.classes,
            rules=model.rule_count,
            theta=model.theta,
            streams=len(self.streams),
        )

    def restart_timers(self) -> None:
        fixed = self.learner.max_wait or self.settings.max_wait
        self.waits = {
            name: fixed or max(_PERIODS_WAITED * sensor.period, _SHORTEST_WAIT)
            for name, sensor in self.learner.model.sensors.items()
        }
        for stream in self.streams.values():
            stream.timers.clear()
            if stream.timed and not stream.quiet:
                stream.timers.restart(stream.awaited, self.waits)

    def next_sequence(self) -> int:
        self.ledger.sequence += 1
        return self.ledger.sequence

    def act(self, change: Change, part: Learner | Stream, action: str, *arguments: Any) -> Any:
        """Do something to a part and put it in the journal. The arguments must not be changed afterwards."""
        book, result = self._perform(part, action, arguments)
        change.log(book, [self.next_sequence(), part.id, action, arguments])
        return result

    def save_ledger(self, change: Change) -> None:
        if self.exists:
            change.put(MODELS, self.name.encode(), *_counters(self.ledger))

    def save_streams(self, change: Change, streams: Iterable[Stream]) -> None:
        for stream in streams:
            change.put(STREAMS, stream.id, self.ledger.sequence, archive.dumps(stream.state()))
            self.unsaved.discard(stream)

    def save_learner(self, change: Change) -> None:
        sequence = self.next_sequence()
        for number, piece in enumerate(pieces(archive.dumps(self.learner.state()))):
            change.put(LEARNERS, sequence, number, piece)
        self.debts[LEARNER_BOOK] = 0.0
        self.adopt_learner_snapshot(change, sequence)

    def save_book(self, change: Change, book: int) -> None:
        """Replace a journal with snapshots, all at once."""
        change.entries = [entry for entry in change.entries if entry[0] != book]
        if book == LEARNER_BOOK:
            self.save_learner(change)
        else:
            self.save_streams(change, list(self.unsaved))
            self.debts[STREAM_BOOK] = 0.0
            drop_journal(change, STREAM_BOOK, self.ledger.sequence)

    def adopt_learner_snapshot(self, change: Change, sequence: int) -> None:
        """Recover from this snapshot from now on, unless a newer one overtook it."""
        current = self.ledger.learner_snapshot = max(sequence, self.ledger.learner_snapshot)
        change.remove(LEARNERS, "sequence < ?", current)
        drop_journal(change, LEARNER_BOOK, current)

    @classmethod
    def load(cls, database: Database, name: str, settings: Settings) -> Self:
        """The model as its last commit left it, or a blank one that does not exist yet."""
        rows = database.read(
            f"SELECT model, {', '.join(Ledger.__slots__)} FROM models WHERE name = ?", (name.encode(),)
        )
        if not rows:
            return cls(name, settings)
        state = cls(name, settings, rows[0][0], Ledger(*rows[0][1:]), exists=True)
        try:
            state._repeat_journals(database, state._load_snapshots(database))
        except (ValueError, LookupError, TypeError) as error:
            raise StoreError(f"model {name!r} cannot be read: {error}") from error
        state.restart_timers()
        return state

    def _load_snapshots(self, database: Database) -> dict[int, tuple[Learner | Stream, int]]:
        """Each part by its id, with the sequence number that it had reached."""
        rows = database.read(
            "SELECT data FROM learners WHERE model = ? AND sequence = ? ORDER BY piece",
            (self.id, self.ledger.learner_snapshot),
        )
        self.learner = Learner.from_state(archive.loads(b"".join(piece for (piece,) in rows)))
        parts: dict[int, tuple[Learner | Stream, int]] = {
            Learner.id: (self.learner, self.ledger.learner_snapshot)
        }
        rows = database.read("SELECT stream, sequence, data FROM streams WHERE model = ?", (self.id,))
        for number, sequence, data in rows:
            stream = Stream.from_state(number, archive.loads(data))
            self.streams[stream.name] = stream
            parts[number] = (stream, sequence)
        return parts

    def _repeat_journals(self, database: Database, parts: dict[int, tuple[Learner | Stream, int]]) -> None:
        rows = database.read(
            "SELECT book, data FROM journal WHERE model = ? ORDER BY book, sequence", (self.id,)
        )
        for book, data in rows:
            self.debts[book] += _DECODING_SECONDS
            for sequence, number, action, arguments in archive.loads(data)["entries"]:
                # A deleted stream has entries but no snapshot.
                if number in parts and sequence > parts[number][1]:
                    self._perform(parts[number][0], action, arguments)

    def _perform(self, part: Learner | Stream, action: str, arguments: Iterable[Any]) -> tuple[int, Any]:
        if action not in part.ACTIONS:
            raise LookupError(f"unknown action {action!r}")
        started = time.perf_counter()
        result = getattr(part, action)(*arguments)
        book = LEARNER_BOOK
        if isinstance(part, Stream):
            book = STREAM_BOOK
            if part not in self.unsaved:
                self.unsaved.add(part)
                self.debts[book] += _UNPACKING_SECONDS
        self.debts[book] += time.perf_counter() - started + _DECODING_SECONDS
        return book, result


def stored_names(database: Database) -> list[str]:
    return [name.decode() for (name,) in database.read("SELECT name FROM models")]


def pieces(data: bytes) -> Iterator[bytes]:
    """A large snapshot is stored in pieces, so that other commits can pass between them."""
    return (data[first : first + _PIECE_BYTES] for first in range(0, len(data), _PIECE_BYTES))


def drop_journal(change: Change, book: int, last_sequence: int) -> None:
    change.remove(JOURNAL, "book = ? AND sequence <= ?", book, last_sequence)
