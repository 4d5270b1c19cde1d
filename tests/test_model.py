import copy
import random

import numpy as np
import pytest

import stream_fmm
from stream_fmm import FormatError, FPRFMMClassifier, InputError, Model, Sensor, archive
from tests.streams import PERIODS, pump_windows, teach


@pytest.fixture
def model():
    model = Model({name: Sensor(period, "bar") for name, period in PERIODS.items()}, window=4)
    for state, count in (("normal", 100), ("leak", 10)):
        model.learn(pump_windows(state, count), [state] * count)
    return model


def test_every_public_name_loads():
    assert [getattr(stream_fmm, name).__name__ for name in stream_fmm.__all__] == stream_fmm.__all__


def test_window_and_hop_default_to_the_slowest_period():
    model = Model({"fast": Sensor(0.01), "slow": Sensor(2.0)})
    assert (model.window, model.hop) == (2, 2)
    with pytest.raises(InputError, match="no sensors"):
        Model().aligner()


def test_a_prediction_joins_learner_and_detector(model):
    normal, leak = model.predict(
        [pump_windows(state, 1, seed=9)[0] for state in ("normal", "leak")], explain=True
    )
    assert (normal["label"], normal["rare"]) == ("normal", None)
    assert (leak["label"], leak["rare"]["label"]) == ("leak", "leak")
    assert leak["explanation"]["drivers"][0]["unit"] == "bar"


def test_a_snapshot_is_not_changed_by_later_learning(model):
    state = model.state()
    stored = archive.dumps(state)
    model.learn(pump_windows("normal", 900, seed=2), ["normal"] * 900)
    assert archive.dumps(state) == stored


def test_a_saved_classifier_opens_as_a_model():
    classifier = teach(FPRFMMClassifier(), normal=100, leak=10)
    (answer,) = Model.from_bytes(classifier.to_bytes()).predict(pump_windows("leak", 1, seed=9))
    assert (answer["label"], answer["rare"]["label"]) == ("leak", "leak")


def paths(node, path=()):
    children = (
        node.items() if isinstance(node, dict) else enumerate(node[:3]) if isinstance(node, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def test_a_file_whose_parts_do_not_fit_is_refused_or_works(model):
    """The checksum is right, as in a file that another program wrote."""
    whole, rows, refused = archive.loads(model.to_bytes()), pump_windows("leak", 2), 0
    for *parents, key in random.Random(0).sample(list(paths(whole)), 60):
        for spoil in (
            lambda v: None,
            lambda v: -7,
            lambda v: v[:-1],
            lambda v: v[..., :-1],
            lambda v: v + 999,
        ):
            node = content = copy.deepcopy(whole)
            for parent in parents:
                node = node[parent]
            try:
                node[key] = spoil(node[key])
            except TypeError, KeyError:
                continue
            try:
                loaded = Model.from_bytes(archive.dumps(content))
            except FormatError:
                refused += 1
                continue
            loaded.learn(rows, ["leak", "new"])
            assert np.isfinite([answer["confidence"] for answer in loaded.predict(rows, explain=True)]).all()
    assert refused > 40
