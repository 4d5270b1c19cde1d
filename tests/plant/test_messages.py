"""Topics, payloads and addresses, with no broker."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.inputs.mqtt.broker import Broker
from service.inputs.mqtt.topics import Topics
from service.messages.payloads import read
from service.settings import Settings
from stream_fmm.errors import InputError

NOW = 1_800_000_000.0


@pytest.mark.parametrize(
    ("patterns", "topic", "address"),
    [
        (Settings().mqtt_topics, "stream-fmm/in/pumps/pump 7", ("pumps", "pump 7", None)),
        (Settings().mqtt_topics, "stream-fmm/in/pumps/a%2Fb/flow", ("pumps", "a/b", "flow")),
        ("pumps=site/{stream}/{stream}/+/{sensor}", "site/hall/7/x/flow", ("pumps", "hall/7", "flow")),
        ("{model}/{stream}/#", "pumps/7/any/thing", ("pumps", "7", None)),
    ],
)
def test_a_pattern_finds_the_names(patterns, topic, address):
    assert Topics(patterns).find(topic) == address


@pytest.mark.parametrize(
    "patterns",
    ["", "a/{stream}", "m=a/b", "m=a{stream}/{stream}", "m=#/{stream}", "m=a/{stream} n={stream}/b"],
)
def test_an_unusable_pattern_is_refused(patterns):
    with pytest.raises(InputError, match="STREAM_FMM_MQTT_TOPICS"):
        Topics(patterns)


@pytest.mark.parametrize(
    ("payload", "sensor", "readings"),
    [
        ('{"t": 5, "a": {"b": 1, "c": [2, 3]}}', None, [("a.b", 5, 1), ("a.c.0", 5, 2), ("a.c.1", 5, 3)]),
        ('{"t": 1700000000500, "on": true, "gone": null}', None, [("on", 1_700_000_000.5, 1)]),
        ('{"t": "1970-01-01T01:00:07+01:00", "mode": "eco"}', None, [("mode", 7, "eco")]),
        ('[{"t": 1, "a": 2}, {"t": 2, "a": "3.5"}]', None, [("a", 1, 2), ("a", 2, 3.5)]),
        ('{"Time": "2026-03-01T14:02:00", "a": 1}', None, [("a", NOW, 1)]),
        ('{"timestamp": 1700000000, "a": 1}', None, [("a", 1_700_000_000, 1)]),
        ("21.5", "heat", [("heat", NOW, 21.5)]),
        ("ON", "relay", [("relay", NOW, "ON")]),
        ('{"t": 3, "value": 4}', "heat", [("heat", 3, 4)]),
    ],
)
def test_a_payload_gives_its_readings(payload, sensor, readings):
    assert read(payload.encode(), sensor, NOW) == readings


@pytest.mark.parametrize(
    "payload", [b"{", b"7", b"{}", b"\xff", b'{"t": "noon", "a": 1}', b'[{"a": 1}, {"a": 2}]', b"[" * 100_000]
)
def test_a_payload_with_no_reading_is_refused(payload):
    with pytest.raises(InputError):
        read(payload, None, NOW)


_keys = st.sampled_from(["t", "time", "value", "v"]) | st.text(max_size=3)
_json = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**400), 10**400) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.binary() | _json.map(lambda value: json.dumps(value).encode()), st.sampled_from([None, "heat"]))
def test_any_payload_is_read_or_refused(payload, sensor):
    with suppress(InputError):
        for name, time, value in read(payload, sensor, NOW):
            assert name
            assert isinstance(time, float)
            assert isinstance(value, float | str)


@pytest.mark.parametrize(
    "url",
    [
        "http://u:hush@host",
        "mqtt://u:hush/hush@host",
        "mqtt://u:hush#hush@host",
        "u:hush@host",
        "mqtt://u:hush",
    ],
)
def test_a_misread_address_is_not_quoted(url):
    with pytest.raises(InputError) as refusal:
        Broker.of(Settings(mqtt_url=url))
    assert "hush" not in str(refusal.value)
