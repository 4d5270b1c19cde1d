import pytest

from stream_fmm import archive
from stream_fmm.alarms import Watch

ANSWERS = {
    ".": {"status": "normal", "label": "normal", "anomaly": 0.3, "sensors": []},
    "?": {"status": "unknown", "label": "normal", "anomaly": 2.0, "sensors": ["flow"]},
    "L": {"status": "fault", "label": "leak", "anomaly": 3.0, "sensors": ["flow"]},
    "J": {"status": "fault", "label": "jam", "anomaly": 4.0, "sensors": ["heat"]},
    "_": {"status": "normal", "label": "normal", "anomaly": 0.3, "sensors": [], "missing": ["heat"]},
}


def play(script, frozen=lambda second: (), **options):
    """A window a second. The watch is stored and loaded after each, which must make no difference."""
    watch, events = Watch(), []
    for second, answer in enumerate(script):
        window = {"start": second, "end": second + 1, "missing": []} | ANSWERS[answer]
        events += watch.observe([window], heard=["flow"], stuck=lambda: frozen(second), **options)  # noqa: B023
        watch = Watch.from_state(archive.loads(archive.dumps(watch.state())))
    return events


def story(events):
    return [(event["number"], event["change"], event["kind"], event["label"]) for event in events]


def reporting(times, **options):
    watch = Watch()
    for now in times:
        watch.observe([], now, ["flow"], **options)
    return watch


def test_healthy_running_and_flickers_raise_nothing():
    assert play("......LL..?.L?......") == []


def test_a_fault_is_one_alarm_with_a_start_an_end_and_its_sensors():
    raised, cleared = play(".....LLLLL.....")
    assert (raised["start"], raised["end"], raised["severity"], raised["sensors"]) == (
        5,
        None,
        "high",
        ["flow"],
    )
    assert (cleared["number"], cleared["end"], cleared["anomaly"]) == (raised["number"], 10, 3.0)


def test_a_fault_that_starts_unknown_and_wavers_is_still_one_alarm():
    assert story(play("....????LLLL???LL..LLL..LL" + 15 * ".")) == [
        (1, "raised", "novel", None),
        (1, "changed", "state", "leak"),
        (1, "cleared", "state", "leak"),
    ]


def test_a_later_fault_is_another_alarm():
    assert [event["number"] for event in play("...LLL.....JJJ")] == [1, 1, 2]


def test_a_classifier_with_no_healthy_class_only_notes_its_states():
    assert story(play("LLLJJJ", plain=True)) == [(1, "noted", "state", "leak"), (2, "noted", "state", "jam")]


def test_a_missing_sensor_is_one_alarm_that_names_it():
    raised, cleared = play("..._._____..")
    assert (raised["kind"], raised["sensors"], cleared["change"]) == ("silent", ["heat"], "cleared")


def test_a_frozen_sensor_that_makes_the_machine_look_strange_is_one_alarm():
    events = play(5 * "." + 20 * "?", frozen=lambda second: ["flow"] * (second > 12))
    assert story(events) == [(1, "raised", "novel", None), (1, "changed", "stuck", None)]


@pytest.mark.parametrize(("pace", "limit"), [(1, 10), (60, 180), (3_600, 10_800)])
def test_offline_is_judged_against_the_devices_own_pace(pace, limit):
    watch = reporting([pace * step for step in range(8)], period=1)
    last = 7 * pace
    assert watch.check(last + limit - 0.5) == []
    assert story(watch.check(last + limit)) == [(1, "raised", "offline", None)]
    assert (watch.status, watch.check(last + 9 * limit)) == ("offline", [])
    assert story(watch.observe([], last + 9 * limit, ["flow"])) == [(1, "cleared", "offline", None)]


def test_the_requests_of_one_upload_do_not_hide_the_wait_between_uploads():
    watch = reporting([600 * upload + part / 10 for upload in range(4) for part in range(50)], period=1)
    assert watch.check(2_400) == []


def test_a_dead_device_is_one_alarm_and_its_sensors_are_not_blamed():
    watch, events = reporting(range(5), period=1), []
    for timed_out in (["flow"], ["flow", "heat"]):
        events += watch.check(64) + watch.observe([], 64, (), timed_out)
    events += watch.observe([], 100, ["flow"], ["heat"])
    assert story(events) == [(1, "raised", "offline", None), (1, "cleared", "offline", None)]


def test_the_servers_own_absence_is_not_the_devices():
    watch = reporting(range(5), period=1)
    watch.resume(1_000)
    assert watch.check(1_009) == []
    assert watch.check(1_010)


def test_a_paused_device_is_not_missed_until_it_has_reported_again():
    watch = reporting(range(5), period=1)
    watch.check(50)
    assert story(watch.pause(60)) == [(1, "cleared", "offline", None)]
    watch.resume(70)
    assert watch.check(1e6) == []
    watch.observe([], 1e6, ["flow"], period=1)
    assert watch.check(1e6 + 10)
