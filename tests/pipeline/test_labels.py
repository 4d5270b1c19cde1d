import math
import random

import numpy as np
import pytest

from stream_fmm import InputError, LimitError, Model, NotFoundError, Pipeline, archive
from stream_fmm.streams import Stream
from stream_fmm.teaching.labels import Range, spans_of
from tests.pipeline.plant import labels, pumps, send, teach


@pytest.fixture
def taught():
    pipeline = pumps()
    teach(pipeline, "a", 0, 200, "normal")
    teach(pipeline, "a", 200, 220, "leak")
    return pipeline


def answers(pipeline, stream="probe", start=0):
    """Borderline windows, on which two models differ most readily."""
    predictions = send(pipeline, stream, start, start + 60, "between").predictions
    return [own | {"rule": None, "rare": None} for own in predictions]


def test_a_window_goes_to_the_newest_closed_label_that_holds_it_wholly():
    chance = random.Random(1)
    for _ in range(200):
        ranges = [
            Range(
                number, 1, start := chance.randrange(30), start + chance.randrange(15), chance.choice("abc")
            )
            for number in range(6)
        ]
        spans = spans_of(ranges, window=3)
        for end in range(50):
            holders = [own.label for own in ranges if own.start <= end - 3 and end <= own.end]
            assert [span.key for span in spans if span.low < end < span.high] == holders[-1:]


def test_a_fault_labelled_once_is_named_on_another_stream(taught):
    assert set(labels(send(taught, "b", 0, 10, "leak"))) == {"leak"}
    assert (taught.model.learned, taught.model.classes) == (220, ["normal", "leak"])


def test_a_closed_label_overrides_only_its_own_range_of_an_open_one():
    pipeline = pumps()
    send(pipeline, "a", 0, 100)
    opened = pipeline.label("a", 10, None, "normal")
    short = pipeline.label("a", 5, 11, "leak")
    assert (opened.windows, short.windows, short.unlearned) == (90, 6, 1)
    send(pipeline, "a", 100, 120)
    assert pipeline.model.counts() == {"normal": 109, "leak": 6}
    assert pipeline.logbook.until(opened.range) == math.inf
    assert pipeline.delete_label(short.range.id)[1:] == (1, 6)


def test_a_later_open_label_ends_an_open_one_until_it_is_deleted():
    pipeline = pumps(window=4, hop=1)
    send(pipeline, "a", 0, 100)
    first, second = pipeline.label("a", 0, None, "normal"), pipeline.label("a", 50, None, "leak")
    assert pipeline.logbook.until(first.range) == 50
    assert pipeline.model.counts() == {"normal": 47, "leak": 47}
    pipeline.delete_label(second.range.id)
    assert (pipeline.logbook.until(first.range), pipeline.model.learned) == (math.inf, 97)


def test_a_long_wrong_label_leaves_no_trace(taught):
    twin = pumps()
    teach(twin, "a", 0, 200, "normal")
    teach(twin, "a", 200, 220, "leak")
    wrong = taught.label("b", 0, None, "leak")
    for pipeline in taught, twin:
        pipeline.label("c", 0, None, "normal")
        for start in range(0, 4000, 500):
            send(pipeline, "b", start, start + 500)
            send(pipeline, "c", start, start + 500)
    assert taught.delete_label(wrong.range.id).unlearned == 4000
    assert answers(taught) == answers(twin)
    assert np.mean(np.array(labels(send(taught, "d", 0, 50, "leak"))) == "leak") > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_the_model_is_a_function_of_the_labels_in_force(seed):
    chance, edited, twin = random.Random(seed), pumps(2, 1), pumps(2, 1)
    for start in range(0, 240, 30):
        for stream in "ab":
            state = chance.choice(["normal", "normal", "leak", "clog"])
            for pipeline in edited, twin:
                send(pipeline, stream, start, start + 30, state)
            edited.label(stream, start, start + 30, state)
            first, name = chance.randrange(start + 30), chance.choice(["Leak ", "normal", "odd", "clog"])
            end = chance.choice([None, first + chance.randrange(90)])
            number = chance.choice(list(edited.logbook.ranges))
            match chance.randrange(4), edited.logbook.ranges[number].deleted:
                case 0, _:
                    edited.label(stream, first, end, name)
                case 1, _:
                    edited.rename_class(chance.choice(list(edited.model.names.values())), name.strip())
                case _, True:
                    edited.restore_label(number)
                case 2, False:
                    edited.edit_label(number, start=first, end=end, label=name)
                case _:
                    edited.delete_label(number)
    for own in edited.logbook.ranges.values():
        if not own.deleted:
            twin.label(edited.logbook.by_id[own.stream].name, own.start, own.end, own.label)
    twin.model.normal = edited.model.normal
    assert (edited.model.learned, edited.model.classes) == (twin.model.learned, twin.model.classes)
    for stream, start in ("a", 240), ("new", 0):
        assert answers(edited, stream, start) == answers(twin, stream, start)


def test_a_deleted_stream_keeps_what_it_taught_until_its_label_goes(taught):
    taught.delete_stream("a")
    assert set(labels(send(taught, "a", 200, 220, "leak"))) == {"leak"}
    assert taught.model.learned == 220
    assert taught.delete_label(2).unlearned == 20
    assert taught.model.classes == ["normal"]


def test_spellings_of_one_class_are_one_class():
    pipeline = pumps()
    for start, label in enumerate(["Leak", "leak ", 1, "1", True]):
        teach(pipeline, "a", 10 * start, 10 * start + 10, "leak", label)
    assert pipeline.model.classes == ["Leak", 1]
    pipeline.delete_label(1)
    assert pipeline.model.classes == ["leak", 1]


def test_a_renamed_healthy_class_stays_healthy(taught):
    taught.rename_class("normal", "running")
    statuses = [(answer["label"], answer["status"]) for answer in send(taught, "a", 220, 240).predictions]
    assert statuses.count(("running", "normal")) >= 18


def test_bad_labels_change_nothing(taught):
    with pytest.raises(InputError, match="milliseconds"):
        taught.label("new", 1.7e12, 1.8e12, "leak")
    with pytest.raises(InputError, match="before start"):
        taught.edit_label(1, start=500)
    with pytest.raises(NotFoundError):
        taught.delete_label(9)
    assert (list(taught.streams), len(taught.logbook.ranges), taught.model.learned) == (["a"], 2, 220)
    for number in range(254):
        taught.label("a", 1000, 1001, number)
    with pytest.raises(LimitError, match="256 classes"):
        taught.label("a", 1000, 1001, "one more")


def test_an_export_answers_alike_elsewhere(taught):
    elsewhere = Pipeline(Model.from_bytes(taught.model.to_bytes()))
    assert elsewhere.model.learned == 220
    elsewhere.model.stale = True
    assert answers(elsewhere) == answers(taught)


def test_an_import_keeps_the_labels_in_force_and_copies_none_of_their_windows(taught):
    exported = taught.model.to_bytes()
    teach(taught, "b", 0, 30, "clog")
    taught.import_model(Model.from_bytes(exported))
    assert taught.model.counts() == {"normal": 200, "leak": 20, "clog": 30}
    taught.delete_label(2)
    assert taught.model.classes == ["normal", "clog"]


def test_an_import_from_a_stream_of_the_same_name_is_kept(taught):
    other = pumps()
    teach(other, "a", 0, 30, "clog")
    taught.import_model(other.model.from_bytes(other.model.to_bytes()))
    assert taught.model.counts() == {"normal": 200, "leak": 20, "clog": 30}


def test_a_restored_pipeline_catches_up_with_its_labels(taught):
    def stored(state):
        return archive.loads(archive.dumps(state))

    older = stored(taught.state())
    teach(taught, "b", 0, 30, "clog")
    streams = [Stream.from_state(stored(stream.state())) for stream in taught.logbook.by_id.values()]
    restored = Pipeline.restore(older, streams, taught.logbook.ranges.values(), taught.history)
    [(_, batch)] = taught.history.features(1, np.arange(1.0, 50))
    assert restored.model.learned == 250
    assert restored.model.predict(batch) == taught.model.predict(batch)


def test_a_pipeline_that_is_not_eager_answers_with_the_old_fit_until_it_adopts_a_new_one():
    pipeline = pumps(eager=False)
    teach(pipeline, "a", 0, 50, "normal")
    job = pipeline.refit_job()
    assert not pipeline.stale and set(labels(send(pipeline, "a", 50, 55))) == {None}
    pipeline.adopt(job.run())
    assert set(labels(send(pipeline, "a", 55, 60))) == {"normal"}
