"""The model is a function of the labels in force: it answers as a twin that was only sent the right ones."""

import random

import numpy as np
import pytest

from tests.service.rig import Rig, ok

SETUP = {"sensors": {"flow": {"period": 0.25}, "heat": {"period": 1}}, "window": 1}
FLOWS = {"normal": 9.0, "leak": 7.6, "clog": 10.4}


@pytest.fixture
def twins(http, model):
    pair = Rig(http, model).create(SETUP), Rig(http, f"{model}-twin").create(SETUP)
    yield pair
    for rig in pair:
        http.delete(rig.path)


def send(rig, stream, start, end, flow, complete=True):
    noise = np.random.default_rng([ord(stream[0]), start]).normal
    columns = {"flow": noise(flow, 0.4, 4 * (end - start)), "heat": noise(60, 1, end - start)}
    sensors = {name: {"t0": start, "v": values.round(3).tolist()} for name, values in columns.items()}
    return rig.post(sensors, stream, **({"complete_until": end} if complete else {}))["predictions"]


def later_answers(rig, start):
    """Across all the borders between the classes, on streams with a past and on a new one."""
    rig.rebuilt()
    flows = np.linspace(6.5, 11.5, 200).repeat(4)
    return [
        (own["label"], own["status"], own["probabilities"])
        for stream in ("a", "b", "new")
        for own in send(rig, stream, start, start + 200, flows)
    ]


def teach(rig):
    for start, end, state in (0, 200, "normal"), (200, 220, "leak"):
        send(rig, "a", start, end, FLOWS[state])
        rig.label(start, end, state, "a")


@pytest.mark.parametrize("seed", range(6))
def test_after_any_history_of_labels(twins, seed):
    (rig, twin), chance, steps, labels = twins, random.Random(seed), [], {}

    def both(step):
        steps.append(step)
        step(rig)

    def label(stream, start, end, name):
        number = rig.label(start, end, name, stream)["id"]
        labels[number] = stream
        steps.append(number)

    for start in range(0, 320, 40):
        for stream in "ab":
            state = chance.choice(["normal", "normal", "leak", "clog"])
            halves = [(start, start + 20), (start + 20, start + 40)]
            for half in halves[:: chance.choice([1, 1, -1])]:  # the wrong order is a backfill
                both(lambda own, arguments=(stream, *half, FLOWS[state]): send(own, *arguments))
            label(stream, start, start + 40, state)
            first, name = chance.randrange(start + 40), chance.choice(["Leak ", "normal", "odd", "clog"])
            end, number = chance.choice([None, first + chance.randrange(90)]), chance.choice(list(labels))
            path = f"{rig.stream(labels[number])}/labels/{number}"
            deleted = [own["id"] for own in rig.get("/labels", deleted="true")["labels"]]
            match chance.choice(["add", "add", "merge", "edit", "delete", "delete", "retire"]):
                case _ if number in deleted:
                    ok(rig.http.post(f"{path}/restore"))
                case "add":
                    label(stream, first, end, name)
                case "merge":
                    old = chance.choice(rig.get()["classes"])
                    ok(rig.http.patch(f"{rig.path}/classes/{old}", json={"name": name}))
                case "edit":
                    ok(rig.http.patch(path, json={"start": first, "end": end, "label": name}))
                case "delete":
                    ok(rig.http.delete(path))
                case "retire":
                    both(lambda own, stream=stream: ok(own.http.delete(own.stream(stream))))

    in_force = {own["id"]: own for own in rig.get("/labels")["labels"]}
    twin.create(SETUP, normal=rig.get()["normal"])
    for step in steps:
        if callable(step):
            step(twin)
        elif own := in_force.get(step):
            twin.label(own["start"], own["end"], own["label"], own["stream"])
    assert rig.get()["learned"] == twin.get()["learned"] > 0
    assert later_answers(rig, 320) == later_answers(twin, 320)


def test_after_a_wrong_open_label_has_run_for_long(twins):
    rig, twin = twins
    for own in twins:
        teach(own)
        own.label(0, None, "normal", "c")
    wrong = rig.label(0, None, "leak", "b")
    for own in twins:
        for start in range(0, 4_000, 500):
            for stream in "bc":
                send(own, stream, start, start + 500, FLOWS["normal"])
    assert rig.unlabel(wrong, "b")["unlearned"] == 4_000
    answers = [own["label"] for own in send(rig, "d", 0, 100, FLOWS["leak"])]
    assert answers.count("leak") >= 95
    assert later_answers(rig, 4_000) == later_answers(twin, 4_000)


def test_after_a_short_label_inside_an_open_one_is_deleted(twins):
    rig, twin = twins
    for own in twins:
        teach(own)
        own.label(0, None, "normal", "b")
        send(own, "b", 0, 3_000, FLOWS["normal"])
    short = rig.label(10, 12, "leak", "b")
    assert (short["windows"], short["unlearned"], rig.get()["learned"]) == (2, 2, 3_220)
    assert rig.unlabel(short, "b")["windows"] == 2
    assert later_answers(rig, 3_000) == later_answers(twin, 3_000)


def test_after_a_wrong_label_of_a_deleted_stream_is_deleted(twins):
    rig, twin = twins
    for own in twins:
        teach(own)
        send(own, "b", 0, 100, FLOWS["normal"])
    wrong = rig.label(0, 100, "leak", "b")
    for own in twins:
        ok(own.http.delete(own.stream("b")))
        send(own, "b", 0, 100, FLOWS["clog"])
        own.label(0, 100, "clog", "b")
    assert rig.unlabel(wrong, "b")["unlearned"] == 100
    assert later_answers(rig, 220) == later_answers(twin, 220)


def test_after_an_export_with_a_wrong_label_is_imported_again_and_the_label_deleted(twins):
    rig, twin = twins
    for own in twins:
        teach(own)
        send(own, "b", 0, 100, FLOWS["normal"])
    wrong = rig.label(0, 100, "leak", "b")
    ok(rig.http.post(f"{rig.path}/import", content=rig.http.get(f"{rig.path}/export").content))
    assert (rig.get()["learned"], rig.get("/metrics")["scored"]) == (320, 0)
    rig.unlabel(wrong, "b")
    assert later_answers(rig, 220) == later_answers(twin, 220)
