"""A damaged row is logged and counted, and the rest is served."""

from tests.service.rig import readings
from tests.service.stores import query


def flip_a_bit(server, table, condition):
    [(data,)] = query(server, f"SELECT data FROM {table} WHERE {condition}")
    at = max(data.find(b"leak"), 0) or len(data) // 2
    flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
    query(server, f"UPDATE {table} SET data = ? WHERE {condition}", flipped)


def test_damage_is_reported_and_costs_only_its_own_rows(start_server, rig_on):
    server = start_server()
    rig = rig_on(server).create().teach()
    given = [rig.send(start, start + 10) for start in (0, 10, 20)]
    rig.label(0, 4, "normal")
    server.stop()
    flip_a_bit(server, "labels", "id = 2")
    flip_a_bit(server, "streams", "stream = 1")
    flip_a_bit(server, "windows", "stream = 2 AND earliest = 12")
    flip_a_bit(server, "samples", "stream = 2 AND earliest = 20")

    rig = rig_on(server.start())
    assert rig.get_stream("/predictions")["predictions"] == given[0] + given[2]
    assert rig.get_stream("/samples")["sensors"] == readings(0, 20)
    summary = rig.get()
    assert (summary["classes"], summary["learned"], summary["damaged"]) == (["normal"], 32, 4)
    assert rig.label(60, 120, "leak", "teacher")["windows"] == 30
    assert [p["label"] for p in rig.send(30, 32, "leak")] == ["leak"]
    server.stop()
    for table in ("labels", "streams", "windows", "samples"):
        assert f"`{table}` is damaged" in server.log
