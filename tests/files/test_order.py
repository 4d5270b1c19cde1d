"""Row order and the size of memory change nothing."""

import numpy as np
import polars as pl
import pytest

from stream_fmm.files.recording import open_recording
from stream_fmm.files.tables import text, typed
from stream_fmm.playing import Player
from tests.files.reading import read, write, write_plant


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


def test_parts_stay_small_whatever_the_order(tmp_path, monkeypatch):
    monkeypatch.setattr(typed, "PIECE_CELLS", 3_000)
    times = np.random.default_rng(0).permutation(50_000)
    path = write(tmp_path / "a.parquet", pl.DataFrame({"time": times, "x": np.sin(times)}))
    with open_recording(path, memory_bytes=300_000) as recording:
        parts = [part["default"]["x"][0] for part in recording.parts()]
    assert np.concatenate(parts).tolist() == list(range(50_000))
    assert max(map(len, parts)) < 5_000


@pytest.mark.parametrize(("memory_bytes", "by_time"), [(1 << 30, False), (20_000, False), (20_000, True)])
def test_steps_keep_their_promises(tmp_path, memory_bytes, by_time):
    with open_recording(*write_plant(tmp_path), memory_bytes=memory_bytes, by_time=by_time) as recording:
        lasts = {stream: span.last for stream, span in recording.streams.items()}
        player = Player(recording.sensors, 1.0, recording.episodes, lasts, 7.0, 50)
        played = list(player.moves(recording.parts(), by_time))
        assert sum(step.size for step in played) == 2 * 880
        assert max(step.size for step in played) <= 50
        for stream, episodes in recording.episodes.items():
            own, complete = [step for step in played if step.stream == stream], 0
            assert [episode for step in own for episode in step.labels] == episodes
            for step in own:
                assert all(
                    complete <= times[0] <= times[-1] <= step.until for times, _ in step.samples.values()
                )
                assert all(
                    episode.end == pytest.approx(step.until, abs=1e-6, rel=0) for episode in step.labels
                )
                complete = step.until
