"""Finding a stream's flagged stretches among its stored answers."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stream_fmm.arrays import Floats
from stream_fmm.history import Answered
from stream_fmm.inputs import Batch
from stream_fmm.teaching.examples import stack
from stream_fmm.teaching.sampling import evenly

_SAMPLE, _RECENT, _MOST = 16, 64, 200


@dataclass(frozen=True, slots=True)
class Stretch:
    """Flagged windows with only short breaks between them. `sample` has a few, and `ranks` their places."""

    start: float
    end: float
    windows: int
    unknown: int
    sensors: Counter[str]
    ranks: Floats
    sample: Batch

    def then(self, later: Stretch) -> Stretch:
        ranks = np.concatenate([self.ranks, later.ranks + self.windows])
        counts = (self.windows + later.windows, self.unknown + later.unknown, self.sensors + later.sensors)
        sample = stack([self.sample, later.sample], later.sample.names)
        return Stretch(self.start, later.end, *counts, ranks, sample).thinned()

    def thinned(self) -> Stretch:
        kept = evenly(self.ranks.astype(np.int64), _SAMPLE)
        return replace(
            self, ranks=self.ranks[kept], sample=Batch(self.sample.names, self.sample.values[kept])
        )


@dataclass(frozen=True, slots=True)
class Scan:
    """What was found from `start` to `end`, when the stream had `windows`. A later scan goes on from there."""

    windows: int = 0
    start: float = math.inf
    end: float = -math.inf
    stretches: tuple[Stretch, ...] = ()
    recent_ends: tuple[float, ...] = ()
    recent: tuple[Batch, ...] = ()

    def extended(
        self, parts: Iterable[Answered], features: Sequence[Hashable], hop: float, needed: int
    ) -> Scan:
        """A stretch takes `needed` flagged windows in a row to count, and as many others to end."""
        scan, gap = self, (needed + 0.5) * hop
        for part in parts:
            stretches = list(scan.stretches)
            flagged = np.flatnonzero([own.get("status") in ("fault", "unknown") for own in part.predictions])
            for rows in runs(flagged, part.ends, gap):
                stretch = _stretch(part, rows)
                if stretches and part.ends[rows[0]] - stretches[-1].end < gap:
                    stretch = stretches.pop().then(stretch)
                elif stretches and stretches[-1].windows < needed:
                    stretches.pop()
                stretches.append(stretch)
            latest = stack([*scan.recent, part.batch[-_RECENT:]], features)
            scan = Scan(
                scan.windows + len(part.ends),
                min(scan.start, part.predictions[0]["start"]),
                part.predictions[-1]["end"],
                tuple(stretches[-_MOST:]),
                (*scan.recent_ends, *part.ends[-_RECENT:].tolist())[-_RECENT:],
                (latest[-_RECENT:],),
            )
        return scan


def runs(rows: np.ndarray, ends: Floats, gap: float) -> list[np.ndarray]:
    """Split rows wherever their windows end more than `gap` apart."""
    return np.split(rows, np.flatnonzero(np.diff(ends[rows]) > gap) + 1) if len(rows) else []


def _stretch(part: Answered, rows: np.ndarray) -> Stretch:
    answers = [part.predictions[row] for row in rows.tolist()]
    return Stretch(
        answers[0]["start"],
        answers[-1]["end"],
        len(answers),
        sum(own["status"] == "unknown" for own in answers),
        Counter(name for own in answers for name in own.get("sensors", ())),
        np.arange(len(rows), dtype=np.float64),
        Batch(part.batch.names, part.batch.values[rows]),
    ).thinned()
