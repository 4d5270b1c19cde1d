import pytest

from tests.pipeline.plant import pumps, running, send, teach


@pytest.fixture
def plant():
    pipeline = pumps()
    for stream in "ab":
        teach(pipeline, stream, 0, 200, "normal")
    return pipeline


def of_kind(pipeline, kind):
    return [own for own in pipeline.suggestions() if own["kind"] == kind]


def place(own):
    return own["stream"], pytest.approx(own["start"], abs=4), pytest.approx(own["end"], abs=4)


def play(pipeline, stream, *states, start=200):
    for state in states:
        send(pipeline, stream, start, start + 30, state)
        start += 30


def test_a_healthy_fleet_with_baselines_needs_nothing(plant):
    play(plant, "a", "normal", "normal")
    assert plant.suggestions() == []
    assert pumps().suggestions() == []


def test_unknown_stretches_are_grouped_by_likeness_and_the_largest_group_is_first(plant):
    play(plant, "a", "leak", "leak", "normal", "clog", "normal")
    play(plant, "b", "normal", "leak", "normal")
    leaks, clogs = of_kind(plant, "unknown")
    assert [place(own) for own in (leaks, *leaks["similar"])] == [("a", 200, 260), ("b", 230, 260)]
    assert (place(clogs), clogs["similar"]) == (("a", 290, 320), [])
    assert leaks["sensors"][0] == "flow" and "flow" in leaks["reason"] and leaks["label"] is None


def test_a_label_settles_its_stretch_and_gives_the_others_a_name(plant):
    play(plant, "a", "leak", "normal")
    play(plant, "b", "leak", "normal")
    label = plant.label("a", 200, 230, "leak").range
    assert [(place(own), own["label"]) for own in of_kind(plant, "unknown")] == [(("b", 200, 230), "leak")]
    plant.delete_label(label.id)
    assert len(of_kind(plant, "unknown")[0]["similar"]) == 1


def test_an_open_healthy_label_settles_nothing(plant):
    plant.label("a", 200, None, "normal")
    play(plant, "a", "normal", "leak")
    assert [place(own) for own in of_kind(plant, "unknown")] == [("a", 230, 260)]


def test_asking_early_and_often_changes_nothing():
    asked, unasked = pumps(), pumps()
    for pipeline in asked, unasked:
        teach(pipeline, "a", 0, 200, "normal")
        for start in range(200, 300, 2):
            send(pipeline, "a", start, start + 2, "leak" if 220 <= start < 270 else "normal")
            if pipeline is asked:
                pipeline.suggestions()
    assert asked.suggestions() == unasked.suggestions() != []


def test_a_backfilled_stretch_is_found(plant):
    send(plant, "a", 300, 330)
    assert of_kind(plant, "unknown") == []
    plant.ingest("a", running(230, 260, "leak"))
    assert [place(own) for own in of_kind(plant, "unknown")] == [("a", 230, 260)]


def test_a_device_with_no_baseline_is_offered_its_longest_quiet_time(plant):
    play(plant, "c", "normal", "leak", "normal", "normal", start=0)
    [own] = of_kind(plant, "no_baseline")
    assert (place(own), own["label"]) == (("c", 60, 120), "normal")
    plant.label("c", own["start"], own["end"], own["label"])
    assert of_kind(plant, "no_baseline") == []


def test_a_first_baseline_is_suggested_before_any_label():
    pipeline = pumps()
    send(pipeline, "a", 0, 100)
    assert [(own["kind"], own["label"], own["windows"]) for own in pipeline.suggestions()] == [
        ("no_baseline", "normal", 100)
    ]


@pytest.mark.parametrize(("state", "wrong"), [("normal", "leak"), ("leak", "normal"), ("normal", "clog")])
def test_a_wrong_label_is_doubted_and_right_ones_are_not(plant, state, wrong):
    teach(plant, "a", 200, 230, "leak")
    assert of_kind(plant, "contradicted") == []
    mistake = teach(plant, "b", 200, 230, state, wrong).range
    [doubt] = of_kind(plant, "contradicted")
    assert (doubt["label_id"], doubt["label"], place(doubt)) == (mistake.id, state, ("b", 200, 230))
    assert doubt["similar"][0]["stream"] == "a"
    plant.edit_label(mistake.id, label=state)
    assert of_kind(plant, "contradicted") == []
