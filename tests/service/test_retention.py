import numpy as np

from tests.service.rig import SETUP, ok, readings, refused
from tests.service.stores import query, rows_in
from tests.service.waiting import eventually


def test_what_a_label_covers_outlives_the_limits_and_a_label_is_told_when_it_reaches_past_them(
    start_server, rig_on
):
    server = start_server(retention_bytes=40_000, sample_retention_bytes=20_000, idempotency_bytes=999)
    rig = rig_on(server).create().teach()
    rig.send(0, 10, "jam")
    rare = rig.label(0, 10, "jam")
    rig.unlabel(rare)
    for start in range(10, 1010, 20):
        rig.send(start, start + 20, "leak" if start % 40 == 10 else "normal")
        ok(rig.http.post(f"{rig.path}/predict", json={"x": {}}, headers={"Idempotency-Key": str(start)}))
    eventually(lambda: not rig.get_stream("/predictions", start=100, end=600)["predictions"])
    eventually(lambda: not rig.get_stream("/samples", start=100, end=600)["sensors"])
    assert rig.get_stream("/samples", end=10)["sensors"] == readings(0, 10, "jam")
    assert rows_in(server, "replies") < 10
    server.kill()
    rig = rig_on(server.start())

    recent = rig.label(1008, 1010, "normal")
    assert (recent["windows"], recent["beyond_retention"], recent["messages"]) == (1, False, [])
    old = rig.label(100, 200, "normal")
    assert (old["windows"], old["beyond_retention"]) == (0, True)
    assert "retention" in old["messages"][0]
    assert ok(rig.http.post(f"{rig.stream()}/labels/{rare['id']}/restore"))["windows"] == 5
    ok(rig.http.put(rig.path, params={"rebuild": True}, json={"window": 1}))
    assert rig.rebuilt()["learned"] == 120 + 10 + 2


def test_a_rebuild_names_the_labels_whose_samples_are_gone(start_server, rig_on):
    rig = rig_on(start_server(sample_retention_days=0.5 / 86_400)).create().teach()
    given = rig.send(0, 10)
    eventually(lambda: not rig.get_stream("/samples")["sensors"])
    assert rig.label(2, 8, "jam")["windows"] == 3
    message = refused(rig.http.put(rig.path, params={"rebuild": True}, json={"window": 4}), 409)
    assert "3 'jam' windows of stream 'pump' from 2.0 to 8.0" in message
    ok(rig.http.put(rig.path, params={"rebuild": True, "discard": True}, json={"window": 4}))
    assert "jam" not in rig.rebuilt()["classes"]
    assert rig.get_stream("/predictions")["predictions"] == given


def test_a_rebuild_knows_where_a_held_sensor_stood_when_its_last_change_is_gone(start_server, rig_on):
    rig = rig_on(start_server(sample_retention_days=0.5 / 86_400))
    rig.create(sensors=SETUP["sensors"] | {"valve": {"kind": "held"}}).label(100, 120, "normal")
    rig.post(readings(0, 40) | {"valve": {"t": [0], "v": [7]}})
    eventually(lambda: not rig.get_stream("/samples")["sensors"])
    rig.send(100, 120)
    ok(rig.http.put(rig.path, params={"rebuild": True}, json={"window": 4}))
    assert rig.rebuilt()["learned"] == 5
    assert rig.get_stream("/timeline", start=100)["sensors"]["valve"]["low"] == [7] * 5


def test_the_limits_hold_on_disk_with_a_window_to_a_post_and_a_label_left_open(start_server, rig_on):
    limits = {"retention_bytes": 3 << 19, "labelled_bytes": 1 << 19}
    server, names = start_server(**limits), [f"s{number}" for number in range(34)]
    rig = rig_on(server).create({"sensors": {name: {"period": 0.1} for name in names}, "window": 1})
    rig.label(0, None, "normal", "0")
    noise = np.random.default_rng(0).normal
    for step in range(800):
        sensors = {name: {"t0": step // 2, "v": noise(size=10).tolist()} for name in names}
        rig.post(sensors, str(step % 2), complete_until=step // 2 + 1)
    rig.rebuilt()
    room = 1.1 * sum(limits.values())
    eventually(lambda: sum(rows_in(server, table, "SUM(size)") for table in ("windows", "samples")) < room)
    server.stop()
    [(pages, free)] = query(server, "SELECT * FROM pragma_page_count, pragma_freelist_count")
    state = sum(rows_in(server, table, "SUM(length(data))") for table in ("snapshots", "fits", "streams"))
    assert (pages - free) * 8192 < room + state + (1 << 20)
    assert "LABELLED_BYTES" in server.log


def test_windows_and_keys_expire_by_their_arrival(start_server, rig_on):
    rig = rig_on(start_server(retention_days=1 / 86_400, idempotency_hours=1 / 3_600)).create()
    keyed = {"json": {"x": {"a": 1}, "y": "ok"}, "headers": {"Idempotency-Key": "key"}}
    rig.send(1_700_000_000, 1_700_000_010)
    eventually(lambda: not rig.get_stream("/predictions")["predictions"])
    assert rig.label(0, None, "normal")["beyond_retention"]
    eventually(lambda: ok(rig.http.post(f"{rig.path}/learn", **keyed)) and rig.get()["learned"] == 2)


def test_old_timestamps_do_not_shorten_retention_and_a_deleted_model_leaves_no_rows(start_server, rig_on):
    server = start_server(idempotency_hours=0.2 / 3_600)
    rig = rig_on(server).create()
    rig.send(0, 10)
    rig.send(1_700_000_000, 1_700_000_010)
    ok(rig.http.post(f"{rig.path}/predict", json={"x": {}}, headers={"Idempotency-Key": "key"}))
    eventually(lambda: rows_in(server, "replies") == 0)
    assert rig.label(0, 10, "normal")["windows"] == 5
    ok(rig.http.delete(rig.path))
    eventually(
        lambda: not any(rows_in(server, table) for table in ("models", "samples", "windows", "labels"))
    )
