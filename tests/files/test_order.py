"""Row order and the size of memory change nothing."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from stream_fmm.files.blocks import Block
from stream_fmm.files.recording import open_recording
from stream_fmm.files.spool import Spool
from stream_fmm.files.steps import steps
from stream_fmm.files.tables import text
from tests.files.reading import read, write_plant


@pytest.mark.parametrize("by_time", [False, True])
def test_a_shuffled_file_sorted_on_disk_reads_as_a_tidy_one(tmp_path, monkeypatch, by_time):
    samples, labels = write_plant(tmp_path)
    tidy = read(samples, labels)
    pl.read_csv(samples).sample(fraction=1, shuffle=True, seed=0).write_csv(samples)
    monkeypatch.setattr(text, "BLOCK_BYTES", 5000)
    shuffled = read(samples, labels, memory_bytes=20_000, by_time=by_time)
    assert (shuffled.samples, shuffled.periods, shuffled.episodes) == (
        tidy.samples,
        tidy.periods,
        tidy.episodes,
    )


def test_sorting_holds_far_less_than_the_rows():
    random, spool = np.random.default_rng(0), Spool(1 << 20)
    tracemalloc.start()
    try:
        for _ in range(100):
            spool.add(Block(np.zeros(10_000, np.int32), [random.random(10_000), random.random(10_000)]))
        spool.sort(np.zeros(1, np.int64))
        edges = [(times[0], times[-1], len(times)) for part in spool.parts() for _, (times, _) in part]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        spool.close()
    assert sum(count for *_, count in edges) == 1_000_000
    assert (np.diff(np.array(edges)[:, :2].ravel()) >= 0).all()
    assert peak < 24_000_000 / 5


@pytest.mark.parametrize(("memory_bytes", "by_time"), [(1 << 30, False), (20_000, False), (20_000, True)])
def test_steps_keep_their_promises(tmp_path, memory_bytes, by_time):
    with open_recording(*write_plant(tmp_path), memory_bytes=memory_bytes, by_time=by_time) as recording:
        played = list(steps(recording, 1.0, 50, 7.0, by_time))
        assert sum(step.size for step in played) == 2 * 880
        assert max(step.size for step in played) <= 50
        for stream, episodes in recording.episodes.items():
            own, complete = [step for step in played if step.stream == stream], 0
            assert [episode for step in own for episode in step.ended] == episodes
            for step in own:
                assert all(
                    complete <= times[0] <= times[-1] <= step.until for times, _ in step.samples.values()
                )
                assert all(
                    episode.end == pytest.approx(step.until, abs=1e-6, rel=0) for episode in step.ended
                )
                complete = step.until
