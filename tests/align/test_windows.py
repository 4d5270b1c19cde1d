"""Windows as a list, and as arrays."""

import numpy as np
import pytest

from stream_fmm.align import TimeScaleAligner, Windows
from stream_fmm.errors import InputError


def three_windows():
    aligner = TimeScaleAligner({"a": 1, "b": 1}, window=2)
    return aligner.ingest({"a": (0, [1, 2, 3, 4, 5, 6]), "b": (0, 9)}, complete_until=6).windows


def test_it_is_a_list():
    windows, found = three_windows(), []
    alias = found
    found += windows
    assert alias == windows == list(windows) == three_windows()
    assert [] + windows[:1] + windows[1:] == windows  # noqa: RUF005
    assert windows[-1].end == 6
    assert windows[3:] == []
    assert not windows[3:]
    assert len({*windows, *three_windows()}) == 3
    assert "start=0.0, end=2.0" in repr(windows)


def test_the_arrays_agree_with_the_windows():
    windows = three_windows()
    assert (windows.starts.tolist(), windows.ends.tolist()) == ([0, 2, 4], [2, 4, 6])
    assert windows.missing == [window.missing for window in windows] == [[], ["b"], ["b"]]
    np.testing.assert_array_equal(windows.lows, [[1, 9], [3, np.nan], [5, np.nan]])
    np.testing.assert_array_equal(windows.highs, [[2, 9], [4, np.nan], [6, np.nan]])
    rows = [[window.features.get(name, np.nan) for name in windows.batch.names] for window in windows]
    np.testing.assert_array_equal(windows.batch.values, rows)


def test_the_arrays_follow_slicing_joining_and_changes():
    windows = three_windows()
    assert windows[::-2].ends.tolist() == [6, 2]
    assert Windows.join([windows[2:], windows[:1]]).ends.tolist() == [6, 2]
    windows += three_windows()[:1]
    del windows[1]
    assert windows.ends.tolist() == [2, 6, 2]
    assert len(windows.batch) == 3


def test_windows_with_other_features_cannot_be_joined():
    with pytest.raises(InputError):
        Windows.join([three_windows(), TimeScaleAligner({"c": 1}).advance(1)])
