"""A recording as it would have happened: samples in time order, and each label only after its episode."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from stream_fmm.files.episodes import Episode
from stream_fmm.files.recording import Recording
from stream_fmm.files.survey import Samples


class Step(NamedTuple):
    """Samples of one stream, after which its time is complete up to `until` and `ended` can be labelled.

    `episode` is the stream's first episode that had not ended before this step.
    """

    until: float
    stream: str
    samples: Samples
    episode: Episode | None
    ended: list[Episode]

    @property
    def size(self) -> int:
        return sum(len(times) for times, _ in self.samples.values())


def steps(
    recording: Recording, window: float, most_samples: int, most_seconds: float, by_time: bool = False
) -> Iterator[Step]:
    """Steps of bounded size, stream by stream or merged `by_time`. None runs past an episode's end."""
    waiting = {stream: deque(recording.episodes.get(stream, ())) for stream in recording.streams}
    newest = {stream: span.first for stream, span in recording.streams.items()}
    fastest = min(recording.periods.values())

    def cut(stream: str, samples: Samples) -> Iterator[Step]:
        episodes, last = waiting[stream], max(float(times[-1]) for times, _ in samples.values())
        total = sum(len(times) for times, _ in samples.values())
        quotas = {name: max(1, most_samples * len(times) // total) for name, (times, _) in samples.items()}
        final = last >= recording.streams[stream].last
        while samples:
            start = min(float(times[0]) for times, _ in samples.values())
            full = [
                float(times[quotas[name]])
                for name, (times, _) in samples.items()
                if len(times) > quotas[name]
            ]
            end = min([*full, start + max(most_seconds, fastest), episodes[0].end if episodes else math.inf])
            taken, samples = _split(samples, end)
            newest[stream] = max((float(times[-1]) for times, _ in taken.values()), default=newest[stream])
            if samples:
                # Across a pause it is enough to close the last window that holds a sample.
                passed = min(float(times[0]) for times, _ in samples.values())
                until = min(passed, newest[stream] + window)
            elif final:
                # Later samples may follow from another file, so time is only closed as far as a label needs.
                passed = math.inf
                until = max(last + fastest, min(last + window, episodes[-1].end) if episodes else last)
            else:
                passed = until = last
            episode = episodes[0] if episodes else None
            ended = [episodes.popleft() for _ in range(_count_ended(episodes, passed))]
            yield Step(until, stream, taken, episode, ended)

    for part in recording.parts():
        streams = [cut(stream, samples) for stream, samples in part.items()]
        yield from heapq.merge(*streams, key=lambda step: step.until) if by_time else chain(*streams)


def _split(samples: Samples, time: float) -> tuple[Samples, Samples]:
    before, after = {}, {}
    for sensor, (times, values) in samples.items():
        count = int(times.searchsorted(time))
        if count:
            before[sensor] = times[:count], values[:count]
        if count < len(times):
            after[sensor] = times[count:], values[count:]
    return before, after


def _count_ended(episodes: deque[Episode], time: float) -> int:
    return next((index for index, episode in enumerate(episodes) if episode.end > time), len(episodes))
