from tests.service.rig import ok
from tests.service.stores import rows_in
from tests.service.waiting import eventually


def test_the_size_limits_bound_every_table_and_a_label_is_told_when_it_reaches_past_them(
    start_server, rig_on
):
    limits = {
        "retention_bytes": 40_000,
        "labelled_windows_per_class": 20,
        "alarms_kept": 3,
        "idempotency_bytes": 999,
    }
    server = start_server(**limits)
    rig = rig_on(server).create().teach()
    rig.send(0, 10, "jam")
    rare = rig.label(0, 10, "jam")
    for start in range(10, 1010, 20):
        rig.send(start, start + 20, "leak" if start % 40 == 10 else "normal")
        ok(rig.http.post(f"{rig.path}/predict", json={"x": {}}, headers={"Idempotency-Key": str(start)}))
    kept = rig.get_stream("/predictions")["predictions"]
    assert 20 < len(kept) < 200 and kept[-1]["end"] == 1010
    assert (rows_in(server, "examples"), rows_in(server, "alarms")) == (20 + 20 + 5, 3)
    assert rows_in(server, "replies") < 10

    recent = rig.label(kept[0]["start"], kept[0]["end"], "normal")
    assert (recent["windows"], recent["beyond_retention"], recent["messages"]) == (1, False, [])
    old = rig.label(100, 200, "normal")
    assert (old["windows"], old["beyond_retention"]) == (0, True)
    assert "retention" in old["messages"][0]

    changed = ok(rig.http.patch(f"{rig.stream()}/labels/{rare['id']}", json={"label": "stall"}))
    assert (changed["windows"], rig.class_counts()["stall"]) == (5, 5)
    assert rig.unlabel(rare)["unlearned"] == 5
    assert set(rig.class_counts()) == {"normal", "leak"}


def test_windows_and_keys_expire_by_their_arrival(start_server, rig_on):
    rig = rig_on(start_server(retention_days=1 / 86_400, idempotency_hours=1 / 3_600)).create()
    keyed = {"json": {"x": {"a": 1}, "y": "ok"}, "headers": {"Idempotency-Key": "key"}}
    rig.send(1_700_000_000, 1_700_000_010)
    eventually(lambda: not rig.get_stream("/predictions")["predictions"])
    assert rig.label(0, None, "normal")["beyond_retention"]
    eventually(lambda: ok(rig.http.post(f"{rig.path}/learn", **keyed)) and rig.get()["learned"] == 2)


def test_old_timestamps_do_not_shorten_retention(start_server, rig_on):
    server = start_server(idempotency_hours=0.2 / 3_600)
    rig = rig_on(server).create()
    rig.send(0, 10)
    rig.send(1_700_000_000, 1_700_000_010)
    ok(rig.http.post(f"{rig.path}/predict", json={"x": {}}, headers={"Idempotency-Key": "key"}))
    eventually(lambda: rows_in(server, "replies") == 0)
    assert rig.label(0, 10, "normal")["windows"] == 5
