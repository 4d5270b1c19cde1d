"""Limits, memory and the stored state."""

import copy
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from stream_fmm import archive
from stream_fmm.align import TimeScaleAligner
from stream_fmm.errors import FormatError, LimitError, SplitError


def two_sensors():
    aligner = TimeScaleAligner({"a": 1, "b": 1}, window=2)
    aligner.ingest({"a": (0, np.ones(4)), "b": (0, np.ones(4))})
    return aligner


def test_too_many_windows_are_refused_with_nothing_changed():
    aligner = two_sensors()
    before = archive.dumps(aligner.state())
    samples = {"a": (4, np.ones(100)), "b": ([2.5, *range(4, 104)], [None, *range(100)])}
    with pytest.raises(SplitError, match="more than 40 windows"):
        aligner.ingest(samples, max_windows=40)
    assert archive.dumps(aligner.state()) == before
    assert len(aligner.ingest(samples, max_windows=50).windows) == 50


def test_a_backlog_comes_out_in_parts():
    aligner = two_sensors()
    aligner.add("a", 4, np.ones(47))
    results = [aligner.ingest(samples, max_windows=10) for samples in ({"b": (50, [1, 2])}, {}, {})]
    assert [result.backlog for result in results] == [True, True, False]
    assert [window.end for result in results for window in result.windows] == list(range(4, 51, 2))


def test_too_many_pending_samples_are_refused_but_the_laggard_is_not():
    aligner = two_sensors()
    aligner.ingest({"a": (4, np.ones(96))}, max_pending=100)
    with pytest.raises(LimitError, match="waiting for 'b'"):
        aligner.ingest({"a": (100, 1)}, max_pending=100)
    assert aligner.pending == 100
    assert aligner.ingest({"b": (3.5, 1)}, max_pending=100).accepted == 1
    assert aligner.ingest({"a": (100, 1)}, complete_until=100, max_pending=100).accepted == 1


@pytest.mark.parametrize("jitter", [0, 0.004])
def test_memory_follows_the_open_windows(jitter):
    periods, random = {f"sensor {index}": 0.01 for index in range(8)}, np.random.default_rng(0)

    def stream(seconds):
        aligner, start = TimeScaleAligner(periods, window=1, hop=0.5), 0
        for length in seconds:
            times = start + np.arange(100 * length) * 0.01 + random.uniform(0, jitter, 100 * length)
            aligner.ingest(dict.fromkeys(periods, (times, times)))
            start += length
        return aligner

    stream([1, 1, 100])
    tracemalloc.start()
    aligners = [stream([1] * 100 + [300]) for _ in range(4)]
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size / len(aligners) < 60_000
    assert len(archive.dumps(aligners[0].state())) < 25_000


def test_whole_sensors_one_after_another_match_interleaving():
    periods, values = dict.fromkeys("abcde", 0.01), np.random.default_rng(0).normal(size=50_000)
    aligner = TimeScaleAligner(periods, window=10, hop=5)
    windows = [window for name in periods for window in aligner.add(name, 0, values)]
    assert len(windows) == 99
    assert windows == TimeScaleAligner(periods, 10, 5).ingest(dict.fromkeys(periods, (0, values))).windows


def test_the_callers_arrays_are_neither_kept_nor_changed():
    aligner, times, values = TimeScaleAligner({"a": 1}, window=4), np.array([1.0, 0.0]), np.array([5.0, 6.0])
    aligner.add("a", times, values)
    assert (times.tolist(), values.tolist()) == ([1, 0], [5, 6])
    values[:] = 0
    assert aligner.advance(4)[0].intervals == {"a": (5, 6)}


def test_a_copy_goes_its_own_way():
    aligner = two_sensors()
    twin = copy.deepcopy(aligner)
    windows = aligner.ingest({"a": (4, [1, 2]), "b": (4, [3, 4])}).windows
    assert windows
    assert twin.ingest({"a": (4, [1, 2]), "b": (4, [3, 4])}).windows == windows


def test_a_damaged_state_is_refused():
    state = two_sensors().state()
    state["buffer"]["ticks"] = state["buffer"]["ticks"][:-1]
    for damaged in (state, {}):
        with pytest.raises(FormatError):
            TimeScaleAligner.from_state(damaged)


def test_a_state_of_format_1_goes_on_as_it_would_have():
    stored = archive.loads((Path(__file__).parent / "fixtures" / "format1.bin").read_bytes())
    aligner, after = TimeScaleAligner.from_state(stored["state"]), stored["after"]
    assert aligner.health() == stored["health"]
    windows = aligner.ingest(stored["later"]).windows
    columns = [windows.batch.names.index(name) for name in after["names"]]
    np.testing.assert_array_equal(windows.ends, after["ends"])
    np.testing.assert_allclose(windows.batch.values[:, columns], after["features"], atol=1e-12)
