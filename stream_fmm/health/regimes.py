"""Split one device's healthy windows into regimes: groups that would plainly flag each other."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from stream_fmm.arrays import Flags, Floats, Ints, Singles
from stream_fmm.features import Feature
from stream_fmm.health.distance import moments
from stream_fmm.health.scale import Scale, known, mean, median, sound
from stream_fmm.teaching.examples import Episode, Examples
from stream_fmm.teaching.sampling import evenly

MOST_REGIMES = 12
_APART = 6.0
"""The root mean square departure, in a regime's own spreads, at which a window is no part of it."""
_FARTHEST = 20.0
"""No one feature counts for more."""
_LEAST_SPREAD = 0.05
"""As a share of the spread over all the regimes."""
_SUSTAINED = 8
"""A regime that never lasts so many windows is only passed through, and is kept as pairs of windows."""
_MOST_PASSED, _RARE_ROWS = 24, 32
_STEP, _STEP_EPISODES = 2.5, 8
"""In widened spreads: so far apart, two of the newest episodes are before and after a repair."""
_FOLLOW = 3.0
"""In plain spreads: a smaller step, of which the reference takes half."""
_SAMPLE, _SEED_ROWS, _ROUNDS = 128, 6, 8


class Regime(NamedTuple):
    """Some examples of one healthy class on one stream. `main` numbers that class's largest regime there.

    Near it, a fault is a departure from the regime `seen_from`. One that is not `sustained` is only passed through.
    Slow change under a closed label is healthy and may go further, but under an open one it may be wear.
    """

    stream: int
    label: int
    main: int
    seen_from: int
    sustained: bool
    may_wander: bool
    rows: Ints
    episodes: Ints
    scaled: Floats

    def reference(self, before: int | None = None) -> Floats:
        """The mean of its examples before this one, or of its first episode.

        Where the newest episode lies well apart from the rest, that feature follows it.
        """
        count = len(self.rows) if before is None else int(np.searchsorted(self.rows, before))
        if count < _SUSTAINED:
            return mean(
                self.scaled[: max(_SUSTAINED, int(np.count_nonzero(self.episodes == self.episodes[0])))]
            )
        first = min(int(np.searchsorted(self.episodes, self.episodes[count - 1])), count - _SUSTAINED)
        usual, newest = mean(self.scaled[:count]), mean(self.scaled[first:count])
        step, noise = known(newest - usual), known(mean(np.square(self.scaled[first:count] - newest)))
        return usual + step * np.square(step) / (np.square(step) + _FOLLOW**2 * noise + 1e-300)


def find_regimes(examples: Examples, healthy: Flags, scale: Scale) -> Iterator[Regime]:
    """Those of each stream and healthy class, the main one first.

    Neither a start-up nor the running from before a repair may hide a fault that reads like it, so each is seen
    from the regime that holds now.
    """
    main, groups = 0, np.column_stack([examples.streams, examples.labels])
    for stream, label in np.unique(groups[healthy], axis=0).tolist():
        rows = np.flatnonzero(healthy & (examples.streams == stream) & (examples.labels == label))
        scaled, episodes = scale(examples.batch.values[rows]), examples.episodes[rows]
        parts: list[tuple[Ints, int, bool]] = []
        pairs: list[Ints] = []
        for part in sorted(regimes_of(scaled), key=len, reverse=True):
            runs = np.split(part, np.flatnonzero(np.diff(part) > 1) + 1)
            if parts and len(part) < len(rows) / 4 and _passing(scaled[max(runs, key=len)]):
                pairs += [pair for run in runs for pair in np.array_split(run, len(run) // 2 or 1)]
            else:
                step, number = _last_step(scaled[part], episodes[part]), main + len(parts)
                parts += [(own, number, True) for own in (part[step:], part[:step]) if len(own)]
        parts += [(pairs[index], main, False) for index in evenly(np.arange(len(pairs)), _MOST_PASSED)]
        for part, seen_from, sustained in parts:
            may_wander = sustained and not examples.forecast[rows[part]].all()
            yield Regime(
                stream,
                label,
                main,
                seen_from,
                sustained,
                may_wander,
                rows[part],
                episodes[part],
                scaled[part],
            )
        main += len(parts)


def _passing(run: Floats) -> bool:
    """Whether a run of windows is brief, or on its way from one reading to another."""
    directions = np.sign(known(np.diff(run, axis=0))).sum(axis=0)
    return len(run) < _SUSTAINED or int(np.count_nonzero(np.abs(directions) > 0.7 * (len(run) - 1))) > 2


def _last_step(scaled: Floats, episodes: Ints) -> int:
    """The first row of the newest episode that some feature sets plainly apart from the one before, or 0."""
    edges = [0, *(np.flatnonzero(np.diff(episodes)) + 1).tolist(), len(scaled)]
    spans = [(first, stop) for first, stop in pairwise(edges) if stop - first >= _SUSTAINED]
    moments_of = [(first, *moments(scaled[first:stop], True)[:2]) for first, stop in spans[-_STEP_EPISODES:]]
    for (first, centre, variance), (_, earlier, other) in pairwise(reversed(moments_of)):
        if ((np.square(centre - earlier) > _STEP**2 * (variance + other)) & (variance * other > 0)).any():
            return first
    return 0


def regimes_of(scaled: Floats) -> list[Ints]:
    """The rows of each, the densest first. A rare one may be a single row, and the last takes all that are left."""
    left = np.arange(len(scaled))
    if len(scaled) <= _SEED_ROWS + 1:
        return [left]
    middle = mean(scaled)
    offsets = known(scaled - middle)
    spreads = offsets.std(axis=0)
    varied = spreads > 1e-9 * np.abs(middle)
    points = (offsets[:, varied] / spreads[varied]).astype(np.float32)
    regimes: list[Ints] = []
    least = np.zeros(points.shape[1], np.float32)
    while len(left) > 1 and len(regimes) < MOST_REGIMES - 1:
        sample = points[left[:: len(left) // _SAMPLE + 1]]
        centre, variances = _grow(sample, _densest(sample, 2 if regimes else _SEED_ROWS), least)
        if not (inside := _near(points[left], centre, variances)).any():
            break
        least = least if regimes else variances
        regimes.append(left[inside])
        left = left[~inside]
    return [*regimes, left] if len(left) else regimes


def with_rare_regimes(episode: Episode, quota: int) -> Episode:
    """An even sample of a healthy episode, and a few more rows that belong to none of its common regimes."""
    if len(episode.ends) <= quota:
        return episode
    even, most, values = evenly(episode.ranks, quota), min(quota // 4, _RARE_ROWS), episode.batch.values
    scaled = Scale.of(cast(tuple[Feature, ...], episode.batch.names), median(sound(values[even])))(values)
    middle, rare = mean(scaled[even]), np.ones(len(scaled), bool)
    spreads = known(scaled[even] - middle).std(axis=0) + 1e-9 * np.abs(known(middle)) + 1e-30
    points = known((scaled - middle) / spreads).clip(-1e6, 1e6).astype(np.float32)
    for rows in regimes_of(scaled[even]):
        if len(own := points[even[rows]]) > most:
            rare &= ~_near(points, own.mean(axis=0), own.var(axis=0) + _LEAST_SPREAD**2)
    found = np.flatnonzero(rare)
    return episode.rows(np.union1d(even, found[evenly(np.arange(len(found)), most)]))


def _densest(points: Singles, fewest: int) -> Flags:
    """The quarter of the points that lie closest about one of them."""
    norms = np.square(points).sum(axis=1)
    distances = norms[:, None] + norms - 2 * points @ points.T
    rank = min(max(len(points) // 4, fewest), len(points) - 1)
    radii = np.partition(distances, rank, axis=1)[:, rank]
    members: Flags = distances[radii.argmin()] <= radii.min()
    return members


def _grow(points: Singles, members: Flags, least: Singles) -> tuple[Singles, Singles]:
    """Take in near points until a gap is reached. Returns the centre and the variances."""
    for _ in range(_ROUNDS):
        own = points[members]
        centre, variances = own.mean(axis=0), np.maximum(own.var(axis=0) + _LEAST_SPREAD**2, least)
        members = members | _near(points, centre, variances)
        if members.sum() == len(own):
            break
    return centre, variances


def _near(points: Singles, centre: Singles, variances: Singles) -> Flags:
    squares = np.minimum(np.square(points - centre) / variances, _FARTHEST**2)
    near: Flags = squares.sum(axis=1) <= _APART**2 * points.shape[1]
    return near
