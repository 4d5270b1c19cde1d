import json

from service.runtime.alarms import Shift, Sighting, Watch


def shifts(sightings):
    """The watch is stored and loaded after each window, which must make no difference."""
    watch, found = Watch(), []
    for end, fields in enumerate(sightings):
        sighting = Sighting(end, None, None, False, [])._replace(**fields)
        found += watch.see(sighting, 2, ())
        watch = Watch.from_state(json.loads(json.dumps(watch.state())))
    return found


def test_a_flickering_label_raises_nothing():
    assert shifts({"label": label} for label in "aabcbacc") == [
        Shift("state", "a", None, 1),
        Shift("state", "c", "a", 7),
    ]


def test_a_rare_class_is_raised_once_and_cleared_even_if_its_label_is_zero():
    found = shifts({"rare": rare} for rare in (0, None, 0, 0, None, 0, 0, None, None))
    assert found == [Shift("rare", 0, None, 3), Shift("rare", None, 0, 8)]
    assert [shift.text() for shift in found] == ["rare class 0", "rare class 0 is over"]


def test_a_sensor_is_silent_once_it_stays_missing():
    found = shifts({"missing": list(names)} for names in ("a", "", "ab", "a", "a", ""))
    assert found == [Shift("silent", "a", None, 3), Shift("silent", None, "a", 5)]
