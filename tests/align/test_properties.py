"""The aligner against a brute-force reference, under any chunking, sensor order and jitter."""

import math
from dataclasses import dataclass, replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_fmm import archive
from stream_fmm.align import TimeScaleAligner
from stream_fmm.errors import LimitError
from tests.align.reference import assert_matches, reference_windows

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@dataclass
class Recording:
    periods: dict
    window: float
    hop: float
    samples: dict
    seed: int

    def aligner(self):
        return TimeScaleAligner(self.periods, self.window, self.hop)

    def whole(self):
        aligner = self.aligner()
        return aligner.ingest(self.samples).windows + aligner.advance(math.inf)

    def chunks(self):
        """Pieces of random size, in time order for each sensor and with the sensors in any order."""
        random, queues = np.random.default_rng(self.seed), {}
        for name, (t, v) in self.samples.items():
            cuts = np.flatnonzero(random.random(len(t)) < random.choice([0.02, 0.3, 1.0]))
            queues[name] = list(zip(np.split(t, cuts), np.split(v, cuts), strict=True))
        turns = [name for name, queue in queues.items() for _ in queue]
        return [
            (name, *queues[name].pop(0))
            for name in (random.permutation(turns).tolist() if self.seed % 3 else turns)
        ]


@st.composite
def recordings(draw):
    seed = draw(st.integers(0, 10**6))
    random = np.random.default_rng(seed)
    chosen = draw(st.lists(st.sampled_from([0.01, 0.07, 0.1, 0.25, 1.0, 2.5]), min_size=1, max_size=3))
    periods = {f"sensor {index}": period for index, period in enumerate(chosen)}
    origin, samples = draw(st.sampled_from([0, -3, 1_700_000_000])), {}
    for name, period in periods.items():
        steps = np.ones(draw(st.integers(0, 50)))
        pauses = random.random(len(steps)) < draw(st.sampled_from([0, 0.05, 0.5]))
        steps[pauses] = random.integers(2, 300, pauses.sum())
        jitter = random.uniform(-1, 1, len(steps)) * draw(st.sampled_from([0, 0.4]))
        samples[name] = (
            origin + np.round((steps.cumsum() + jitter) * period, 3),
            random.normal(5, 2, len(steps)),
        )
    window, hop = draw(
        st.sampled_from([(1, 1), (2, 1), (1, 0.3), (0.7, 0.25), (0.5, 2), (1, 1 / 3), (5, 2.5)])
    )
    return Recording(periods, window, hop, samples, seed)


@seeded
@given(recordings())
def test_windows_match_the_reference(recording):
    expected = reference_windows(recording.periods, recording.window, recording.hop, recording.samples)
    assert_matches(recording.whole(), expected)


@seeded
@given(recordings())
def test_chunking_and_sensor_order_change_no_bit(recording):
    aligner, windows = recording.aligner(), []
    for name, t, v in recording.chunks():
        windows += aligner.add(name, *((t.item(), v.item()) if len(t) == 1 else (t, v)))
    assert windows + aligner.advance(math.inf) == recording.whole()


@seeded
@given(recordings())
def test_shuffling_a_batch_changes_no_bit(recording):
    random, aligner, shuffled = np.random.default_rng(recording.seed), recording.aligner(), {}
    for name, (t, v) in recording.samples.items():
        order = random.permutation(len(t))
        shuffled[name] = t[order], v[order]
    assert aligner.ingest(shuffled).windows + aligner.advance(math.inf) == recording.whole()


@seeded
@given(recordings())
def test_a_repeat_has_no_effect_and_another_value_is_never_a_duplicate(recording):
    aligner, windows = recording.aligner(), []
    for name, t, v in recording.chunks():
        windows += aligner.add(name, t, v)
        again, other = aligner.ingest({name: (t, v)}), aligner.ingest({name: (t, v + 1)})
        assert (again.duplicates + again.late, again.accepted, again.windows) == (len(t), 0, [])
        assert (other.reasons.get("conflict", 0), other.late) == (again.duplicates, again.late)
    assert windows + aligner.advance(math.inf) == recording.whole()


@seeded
@given(recordings())
def test_hostile_input_is_counted_once_and_survives_restoring_and_refusals(recording):
    random = np.random.default_rng(recording.seed)
    steady, restored, ends = recording.aligner(), recording.aligner(), []
    for name, t, v in recording.chunks():
        wild = [math.nan, math.inf, 0.0, 1e7, 1.7e12, *(t[:1] + 500), *(t[:1] - 2), *t[:1]]
        t = np.where(random.random(len(t)) < 0.1, random.choice(wild, len(t)), t)
        v = np.where(random.random(len(t)) < 0.1, random.choice([math.nan, 1e300], len(t)), v)
        until = float(random.choice(wild)) if random.random() < 0.1 else None
        saved = archive.dumps(restored.state())
        restored = TimeScaleAligner.from_state(archive.loads(saved))
        try:
            restored.ingest({name: (t, v)}, until, max_windows=0, max_pending=0)
            restored = TimeScaleAligner.from_state(archive.loads(saved))
        except LimitError:
            assert archive.dumps(restored.state()) == saved
        result = steady.ingest({name: (t, v)}, until)
        assert replace(restored.ingest({name: (t, v)}, until), behind={}) == replace(result, behind={})
        assert result.accepted + result.duplicates + result.late + result.rejected == len(t)
        assert not np.isinf(result.windows.batch.values).any()
        ends += result.windows.ends.tolist()
    assert restored.health() == steady.health()
    assert restored.advance(math.inf) == steady.advance(math.inf)
    assert len(set(ends)) == len(ends)
