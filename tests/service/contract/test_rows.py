import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.speed.http_load import drive
from tests.service.rig import Rig, ok, readings, refused

ROWS = [
    {"x": {"a": n % 2 * 5 + n / 100, "b": [0.2, 0.4 + n % 7 / 50]}, "y": ["ok", "leak"][n % 2]}
    for n in range(40)
]


@pytest.fixture
def rows(http, model):
    return Rig(http, model).create({})


def learn(rig, body, key=None):
    return rig.http.post(f"{rig.path}/learn", json=body, headers={"Idempotency-Key": key} if key else {})


def predict(rig, body, **query):
    return ok(rig.http.post(f"{rig.path}/predict", json=body, params=query))


def test_learn_and_predict_take_a_row_or_a_list(rows):
    assert predict(rows, ROWS[0])["label"] is None
    assert ok(learn(rows, ROWS[0])) == {"learned": 1}
    assert ok(learn(rows, ROWS[1:])) == {"learned": 39}
    assert (ok(learn(rows, [])), predict(rows, [])) == ({"learned": 0}, [])
    answers = predict(rows, ROWS)
    assert [answer["label"] for answer in answers] == [row["y"] for row in ROWS]
    assert predict(rows, ROWS[1]) == answers[1]
    explained = predict(rows, ROWS[1], explain=True)
    assert explained.pop("explanation")["rule"]["id"] == explained["rule"]
    assert explained == answers[1]


def test_a_list_is_scored_and_learned_like_its_rows_one_by_one(rows, model):
    singly = Rig(rows.http, f"{model} singly").create({})
    ok(learn(rows, ROWS))
    for row in ROWS:
        ok(learn(singly, row))
    assert rows.get("/metrics") == singly.get("/metrics")
    assert rows.get("/metrics")["scored"] == 38
    assert predict(rows, ROWS) == predict(singly, ROWS)


def test_values_that_are_not_numbers_do_no_harm(rows):
    ok(learn(rows, ROWS))
    for value in ("NaN", "Infinity", "null", "1e300", "[NaN, 1]", "[-1e308, 1e308]"):
        body = f'{{"x": {{"a": {value}, "b": 0.3}}, "y": "ok"}}'
        ok(rows.http.post(f"{rows.path}/learn", content=body))
        assert 0 <= ok(rows.http.post(f"{rows.path}/predict?explain=true", content=body))["confidence"] <= 1
    assert [answer["label"] for answer in predict(rows, ROWS[:2])] == ["ok", "leak"]


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"x": {"a": "high"}, "y": "ok"}, "[40].x.a"),
        ({"x": {"a": [1, 2, 3]}, "y": "ok"}, "[40].x.a"),
        ({"x": {"a": [2, 1]}, "y": "ok"}, "reversed"),
        ({"x": {"a": 1}}, "[40].y"),
        ({"x": {f"f{n}": 1 for n in range(3_000)}, "y": "ok"}, "features"),
    ],
)
def test_one_bad_row_leaves_the_whole_list_unlearned(rows, bad, named):
    assert named in refused(learn(rows, [*ROWS, bad]), 422)
    assert rows.get()["learned"] == 0


def test_classes_are_limited(rows):
    assert "classes" in refused(learn(rows, [{"x": {"a": n}, "y": n} for n in range(300)]), 422)
    assert rows.get()["learned"] == 0


def test_a_reply_that_would_be_huge_is_refused(rows):
    ok(learn(rows, [{"x": {"a": n}, "y": n} for n in range(100)]))
    assert "20000 rows" in refused(rows.http.post(f"{rows.path}/predict", json=[{"x": {}}] * 20_001), 413)


def test_a_repeated_key_returns_the_first_reply_and_has_no_second_effect(rig):
    requests = [
        (f"{rig.stream()}/samples", {"sensors": readings(0, 10), "complete_until": 10}),
        (f"{rig.stream()}/labels", {"start": 0, "end": 10, "label": "normal"}),
        (f"{rig.path}/predict", ROWS[1]),
        (f"{rig.path}/learn", ROWS),
    ]

    def send_all():
        return [
            ok(rig.http.post(path, json=body, headers={"Idempotency-Key": path})) for path, body in requests
        ]

    first, state = send_all(), rig.everything()
    assert send_all() == first
    assert rig.everything() == state


def test_a_key_is_tied_to_its_request_and_scoped_to_its_model(rows, model):
    ok(learn(rows, ROWS[0], "key"))
    assert "Idempotency-Key" in refused(learn(rows, ROWS[1], "key"), 422)
    refused(rows.http.post(f"{rows.path}/predict", json=ROWS[0], headers={"Idempotency-Key": "key"}), 422)
    other = Rig(rows.http, f"{model} other").create({})
    ok(learn(other, ROWS[1], "key"))
    assert (rows.get()["learned"], other.get()["learned"]) == (1, 1)


def test_a_refused_request_does_not_use_up_its_key(rows):
    refused(learn(rows, {"x": {}}, "key"), 422)
    assert ok(learn(rows, ROWS[0], "key")) == {"learned": 1}


def test_retries_that_race_the_first_attempt_learn_once(rows):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: ok(learn(rows, ROWS, "key")), range(8)))
    assert replies == [{"learned": 40}] * 8
    assert rows.get()["learned"] == 40


def test_256_connections_are_all_served(rows):
    request = (f"{rows.path}/learn", json.dumps(ROWS[0]).encode())
    drive(rows.http.base_url.port, lambda _, count: request if count < 2 else None, connections=256)
    assert rows.get()["learned"] == 512


def test_repeated_samples_are_duplicates_without_any_key(rig):
    rig.send(0, 10)
    again = rig.post(readings(0, 10), complete_until=10)
    assert (again["accepted"], again["duplicates"], again["predictions"]) == (0, 110, [])
