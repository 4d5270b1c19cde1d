import pandas as pd
import pytest

from stream_fmm import Model, Pipeline
from tests.pipeline.plant import labels, pumps, running, send, teach


@pytest.fixture
def played():
    """With the answers that each state got once it had been taught."""
    pipeline, got = pumps(), {}
    teach(pipeline, "a", 0, 200, "normal")
    teach(pipeline, "a", 200, 230, "leak")
    for start, state in (230, "normal"), (330, "leak"):
        got[state] = send(pipeline, "a", start, start + 100, state).predictions
        pipeline.label("a", start, start + 100, state)
    return pipeline, got


def test_the_scores_are_those_of_the_answers_given(played):
    pipeline, got = played
    report = pipeline.scores()
    named = {state: sum(answer["label"] == "leak" for answer in own) for state, own in got.items()}
    flagged = sum(answer["novel"] or answer["label"] != "normal" for answer in got["normal"])
    leak = report["classes"][0]
    assert (report["scored"], report["untaught"], report["unanswered"]) == (200, 30, 200)
    assert report["recall"]["leak"] == report["named"] == named["leak"] / 100
    assert (leak["named"], leak["wrongly_named"]) == (sum(named.values()), named["normal"])
    assert report["false_alarms"] * report["healthy_windows"] >= flagged
    assert (report["episodes"], report["false_alarms_per_day"]) == (2, 0)
    assert report["episodes_found"] >= 1 and leak["delay"] >= 3
    assert "false alarms" in report["headline"]


@pytest.mark.parametrize(("state", "note"), [("normal", "No fault tested"), ("leak", "No healthy time")])
def test_one_kind_of_time_gives_no_headline(state, note):
    pipeline = pumps()
    teach(pipeline, "a", 0, 50, state)
    teach(pipeline, "a", 60, 90, state)
    report = pipeline.scores()
    assert report["headline"] is report["accuracy"] is report["balanced_accuracy"] is None
    assert report["notes"][0].startswith(note)


@pytest.mark.parametrize("by_editing", [False, True])
def test_the_scores_follow_a_rename(played, by_editing):
    pipeline, _ = played
    before = pipeline.scores()
    if by_editing:
        pipeline.edit_label(2, label="drip")
        pipeline.edit_label(4, label="drip")
    else:
        pipeline.rename_class("leak", "drip")
    after = pipeline.scores()
    assert after["recall"] == {"drip": before["recall"]["leak"], "normal": before["recall"]["normal"]}
    assert set(labels(send(pipeline, "b", 0, 5, "leak"))) == {"drip"}


def test_an_import_starts_the_scores_afresh(played):
    pipeline, _ = played
    pipeline.import_model(Model.from_bytes(pipeline.model.to_bytes()))
    assert pipeline.scores()["scored"] == 0
    teach(pipeline, "a", 430, 440, "leak")
    assert pipeline.scores()["scored"] == 10


def test_an_open_label_is_scored_as_it_grows():
    pipeline = pumps()
    teach(pipeline, "a", 0, 50, "normal")
    pipeline.label("a", 50, None, "normal")
    for end in 60, 70:
        send(pipeline, "a", end - 10, end)
        assert pipeline.scores()["scored"] == end - 50


def test_rows_are_predicted_before_they_are_learned():
    pipeline = Pipeline(Model())
    pipeline.learn([{"x": value} for value in (0, 10, 0.1, 9.9)], ["low", "high", "Low", "high"])
    report = pipeline.scores()
    assert (report["unanswered"], report["untaught"], report["recall"]) == (1, 1, {"high": 1, "low": 1})


def test_a_frame_and_ranges_give_a_frame_of_answers():
    states = ["normal", "normal", "leak", "normal", "leak"]
    parts = [running(100 * index, 100 * index + 100, state)["flow"] for index, state in enumerate(states)]
    frame = pd.concat(pd.DataFrame({"flow": v}, pd.to_datetime(t, unit="s")) for t, v in parts)
    answers = Pipeline().run(frame, [(0, 200, "normal"), (200, 300, "leak")])
    assert len(answers) == 500
    assert (
        (answers["label"][400:] == "leak").mean() > 0.95 > 0.1 > (answers["label"][300:400] == "leak").mean()
    )
