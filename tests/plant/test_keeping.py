"""Alarms across restarts and retention, and the limit on listeners."""

from tests.plant.test_notifications import spring_a_leak, taught
from tests.service.contract.test_alarms import act, alarms
from tests.service.contract.test_events import listening
from tests.service.rig import ok, refused
from tests.service.waiting import eventually


def test_an_alarm_and_what_was_done_about_it_outlive_a_kill(start_server, rig_on):
    server = start_server()
    rig = taught(rig_on(server))
    spring_a_leak(rig)
    ok(act(rig, *alarms(rig), "ack", note="seen"))
    before = ok(act(rig, *alarms(rig), "shelve", seconds=3_600))
    server.kill()
    server.start()
    rig.send(40, 50, "leak")
    assert alarms(rig) == [before]
    rig.send(50, 70)
    [after] = alarms(rig)
    assert (after["id"], after["end"], after["note"]) == (before["id"], 50, "seen")


def test_an_offline_device_is_still_one_alarm_after_a_kill(start_server, rig_on):
    server = start_server()
    rig = rig_on(server).create(max_wait=0.5)
    rig.send(0, 10)
    [alarm] = eventually(lambda: alarms(rig, kind="offline"))
    server.kill()
    server.start()
    rig.send(0, 10, stream="witness")
    eventually(lambda: alarms(rig, "witness", kind="offline"))
    assert alarms(rig, kind="offline") == [alarm]


def test_old_alarms_leave_but_never_an_active_one(start_server, rig_on):
    rig = taught(rig_on(start_server(alarms_kept=4)))
    spring_a_leak(rig, "neglected")
    for start in range(0, 400, 40):
        rig.send(start, start + 20, "leak")
        rig.send(start + 20, start + 40)
    assert 2 <= len(alarms(rig)) <= 4
    assert len(alarms(rig, "neglected", active=True)) == 1


def test_a_browser_that_is_turned_away_is_told_to_come_back(start_server, rig_on):
    rig = rig_on(start_server(max_listeners=1)).create()
    with listening(rig):
        refused(rig.http.get(f"{rig.path}/events"), 503)
        reply = rig.http.get(f"{rig.path}/events", headers={"Accept": "text/event-stream"})
    assert (reply.status_code, reply.text) == (200, "retry: 2000\n\n")
    assert reply.headers["content-type"].startswith("text/event-stream")
