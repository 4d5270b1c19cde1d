import numpy as np
import pytest

from stream_fmm import archive
from stream_fmm.errors import FormatError

STATE = {
    "name": "pump 7",
    "nested": [{"ticks": np.arange(6).reshape(2, 3).T}, np.empty((0, 4), np.float32)],
    "flags": np.array([True, False]),
    "count": np.int64(3),
}


def test_round_trip_keeps_values_shapes_and_types():
    state = archive.loads(archive.dumps(STATE))
    assert (state["name"], state["count"]) == ("pump 7", 3)
    assert state["nested"][0]["ticks"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (state["nested"][1].shape, state["nested"][1].dtype) == ((0, 4), np.float32)
    assert state["flags"].tolist() == [True, False]


def test_any_flipped_byte_or_cut_is_refused():
    data = archive.dumps(STATE)
    for index in range(len(data)):
        with pytest.raises(FormatError):
            archive.loads(data[:index] + bytes([data[index] ^ 0x40]) + data[index + 1 :])
        with pytest.raises(FormatError):
            archive.loads(data[:index])


def test_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", archive.VERSION + 1)
        data = archive.dumps(STATE)
    with pytest.raises(FormatError, match="upgrade"):
        archive.loads(data)


def test_objects_are_never_stored():
    with pytest.raises(TypeError):
        archive.dumps({"x": np.array([object()])})
