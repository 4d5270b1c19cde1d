import random
from collections import Counter

import pytest

from tests.service.rig import ok, refused


def patch(rig, record, **fields):
    return rig.http.patch(f"{rig.stream()}/labels/{record['id']}", json=fields)


def test_only_whole_windows_are_learned_and_each_once(rig):
    rig.send(0, 20)
    assert rig.label(3, 5, "normal")["windows"] == 0
    assert rig.label(1, 11, "normal")["windows"] == 4
    assert rig.label(0, 12, "normal")["windows"] == 2
    assert rig.get()["learned"] == 6


def test_a_label_before_any_sample_teaches_windows_after_predicting_them(rig):
    assert rig.label(0, 10, "normal")["windows"] == 0
    assert [p["label"] for p in rig.send(0, 2) + rig.send(2, 14)] == [None] + ["normal"] * 6
    scores = rig.get("/metrics")
    assert (rig.get()["learned"], scores["scored"], scores["unanswered"]) == (5, 4, 1)


def test_the_newest_label_wins_and_deleting_it_restores_the_earlier(rig):
    rig.send(0, 40)
    rig.label(0, 40, "normal")
    newest = rig.label(10, 20, "leak")
    assert (newest["windows"], newest["unlearned"]) == (5, 5)
    assert rig.class_counts() == {"normal": 15, "leak": 5}
    rig.unlabel(newest)
    assert (rig.class_counts(), rig.get()["classes"]) == ({"normal": 20}, ["normal"])
    refused(rig.http.delete(f"{rig.stream()}/labels/{newest['id']}"), 404)
    rig.label(18, 24, "jam")
    restored = ok(rig.http.post(f"{rig.stream()}/labels/{newest['id']}/restore"))
    assert (restored["windows"], rig.class_counts()) == (4, {"normal": 13, "leak": 4, "jam": 3})


def test_an_open_label_teaches_until_a_later_open_one_ends_it(rig):
    rig.send(0, 20)
    opened = rig.label(10, None, "normal")
    rig.send(20, 40)
    rig.label(0, 4, "jam")
    assert rig.get_stream()["open_label"]["id"] == opened["id"]
    assert rig.class_counts() == {"normal": 15, "jam": 2}
    rig.label(14, 16, "jam")
    later = rig.label(30, None, "leak")
    rig.send(40, 50)
    assert rig.class_counts() == {"normal": 9, "jam": 3, "leak": 10}
    first = rig.get_stream("/labels")["labels"][0]
    assert (first["end"], first["until"], first["open"], rig.get_stream()["open_label"]["id"]) == (
        None,
        30,
        False,
        later["id"],
    )
    rig.unlabel(later)
    rig.send(50, 52)
    assert rig.class_counts() == {"normal": 20, "jam": 3}


def test_scores_use_the_predictions_of_the_time_and_follow_changes_of_label(rig):
    before = rig.teach().get("/metrics")
    rig.send(0, 12)
    rig.send(12, 20, "leak")
    label = rig.label(0, 20, "leak")
    scores = rig.get("/metrics")
    assert scores["confusion_matrix"] == {"labels": ["leak", "normal"], "counts": [[4, 6], [0, 0]]}
    assert ok(patch(rig, label, label="normal", end=12))["unlearned"] == 10
    scores = rig.get("/metrics")
    assert (scores["recall"], scores["false_alarms"], scores["untaught"]) == ({"normal": 1}, 0, 30)
    rig.unlabel(label)
    assert rig.get("/metrics") == before


@pytest.mark.parametrize("label", [0, 7, -1, True, False, "7"])
def test_a_label_keeps_its_type(rig, label):
    rig.send(0, 4)
    rig.label(0, 4, label)
    answers = (
        rig.send(4, 6)[0]["label"],
        rig.get()["classes"][0],
        rig.get_stream("/labels")["labels"][0]["label"],
    )
    assert [(type(answer), answer) for answer in answers] == [(type(label), label)] * 3


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ('{"start": 9, "end": 1, "label": "a"}', "end"),
        ('{"start": NaN, "label": "a"}', "start"),
        ('{"start": 0, "label": 1.5}', "label"),
        ('{"start": 0, "label": null}', "label"),
        ('{"start": 0, "label": ""}', "label"),
        ('{"label": "a"}', "start"),
        ('{"start": 1700000000000, "label": "a"}', "start: 1700000000000 looks like milliseconds"),
    ],
)
def test_a_bad_label_is_refused_with_no_effect(rig, body, field):
    assert refused(rig.http.post(f"{rig.stream()}/labels", content=body), 422).startswith(field)
    assert rig.get()["streams"] == 0


def test_a_change_that_reverses_the_range_is_refused(rig):
    label = rig.label(10, 20, "leak")
    refused(patch(rig, label, start=30), 422)
    assert rig.get_stream("/labels")["labels"][0]["start"] == 10


def test_labels_are_paged_and_belong_to_one_stream(rig):
    ids = [rig.label(start, start + 5, "normal")["id"] for start in range(0, 50, 10)]
    first = rig.get_stream("/labels", limit=3)
    rest = rig.get_stream("/labels", after=first["next"])
    assert [label["id"] for label in first["labels"] + rest["labels"]] == ids
    assert [label["id"] for label in rig.get_stream("/labels", start=12, end=31)["labels"]] == ids[1:4]
    rig.send(0, 2, stream="other")
    refused(rig.http.delete(f"{rig.stream('other')}/labels/{ids[0]}"), 404)


def expected_counts(labels, until):
    """Each window against every label, the slow and obvious way."""
    ranges = []
    for index, (start, end, label) in enumerate(labels):
        if end is None:
            enders = [later[0] for later in labels[index + 1 :] if later[1] is None]
            end = min(enders, default=until)
        ranges.append((start, end, label))
    holders = (
        [label for start, end, label in ranges if start <= t - 4 and t <= end] for t in range(2, until + 1, 2)
    )
    return dict(Counter(labels[-1] for labels in holders if labels))


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_edits_leaves_each_window_with_its_newest_label(rig, seed):
    rig.http.delete(rig.path)
    rig.create(window=4, hop=2).send(0, 20)
    chance, labels, until = random.Random(seed), {}, 20
    for _ in range(40):
        start = chance.randrange(until + 10)
        span = (start, chance.choice([None, start + 9, start + 30]), chance.choice("abc"))
        action = chance.choice(["send", "add", "add", "change", "delete"] if labels else ["add"])
        if action == "send":
            rig.send(until, until := until + 10)
        elif action == "add":
            labels[rig.label(*span)["id"]] = span
        elif action == "change":
            labels[number := chance.choice(list(labels))] = span
            ok(patch(rig, {"id": number}, start=span[0], end=span[1], label=span[2]))
        else:
            del labels[number := chance.choice(list(labels))]
            rig.unlabel({"id": number})
        expected = expected_counts(list(labels.values()), until)
        scores = rig.get("/metrics")
        assert rig.class_counts() == expected
        assert (
            scores["scored"] + scores["unanswered"] + scores["untaught"]
            == rig.get()["learned"]
            == sum(expected.values())
        )


def test_the_labels_of_all_streams_are_listed_with_their_notes_and_filtered(rig):
    first = rig.teach().label(0, 10, "Leak ", note="seal")
    gone = rig.label(20, 30, "jam")
    rig.unlabel(gone)
    ok(rig.http.delete(rig.stream("teacher")))
    edited = ok(patch(rig, first, note="=front seal"))
    assert edited["changed"] > first["changed"]

    def listed(**query):
        return [label["id"] for label in rig.get("/labels", **query)["labels"]]

    labels = rig.get("/labels")["labels"]
    assert [(own["stream"], own["stream_deleted"], own["label"], own["note"]) for own in labels] == [
        ("teacher", True, "normal", None),
        ("teacher", True, "leak", None),
        ("pump", False, "leak", "=front seal"),
    ]
    assert (listed(label="LEAK"), listed(stream="teacher"), listed(start=61)) == ([2, 3], [1, 2], [2])
    assert (listed(deleted="true"), listed(deleted="any", order="newest", after=4, limit=2)) == ([4], [3, 2])
    assert '"\'=front seal"' in rig.http.get(f"{rig.path}/labels?format=csv").text


def test_a_class_is_renamed_or_merged_and_its_scores_follow(rig):
    def rename(old, new):
        return rig.http.patch(f"{rig.path}/classes/{old}", json={"name": new})

    rig.teach().send(0, 10, "leak")
    rig.label(0, 10, "drip")
    assert ok(rename("LEAK", "seal/leak"))["classes"] == ["normal", "seal/leak", "drip"]
    assert ok(rename("drip", "Seal/Leak"))["classes"] == ["normal", "seal/leak"]
    assert rig.get("/metrics")["recall"]["seal/leak"] == 1
    assert rig.get_stream("/timeline")["label"] == ["seal/leak"] * 5
    assert [p["label"] for p in rig.send(10, 12, "leak")] == ["seal/leak"]
    assert "no class" in refused(rename("drip", "other"), 404)


def test_a_stored_prediction_shows_its_rule_after_that_is_gone(rig):
    given = next(p for p in rig.teach().send(0, 20, "leak") if p["rule"] is not None)
    rule = rig.get(f"/rules/{given['rule']}")
    rig.unlabel({"id": 2}, "teacher")
    shown = rig.get_stream("/explanation", end=given["end"])
    assert (shown["prediction"], shown["rule"], rule["label"]) == (given, rule, "leak")
    assert shown["today"]["label"] != "leak"
